; trigger: (?i:password|passwd|pwd|secret|token|(api|access|private)_?key)['"]?\]?\s*(:\s*str\s*)?(==?|!=|:|,)\s*b?['"][^\s'"]*[0-9!@#][^\s'"]*['"]|passw(or)?d\s*=\s*['"][^\s'"]+['"]\s*[,)]

([(assignment left: (_) @name right: (string) @match)
  (keyword_argument name: (_) @name value: (string) @match)
  (default_parameter name: (_) @name value: (string) @match)
  (pair key: (string) @name value: (string) @match)
  (comparison_operator . (_) @name . (string) @match)]
 (#match? @name "(?i)(password|passwd|pwd|secret|token|(api|access|private)_?key)[]'\"]*$")
 (#credential?)
 (#set! note "a credential is written in the code"))

((call function: (_) @callee arguments: (_ (string) @match) @arguments)
 (#position? @match 2)
 (#match? @callee "(getenv|environ[.](get|setdefault))$")
 (#match? @arguments "(?i)(password|passwd|pwd|secret|token|(api|access|private)_?key)['\"][ ]*,")
 (#credential?)
 (#set! note "a credential has a default that is written in the code"))

; Whatever opens a connection is a real password, however weak.
((keyword_argument name: (_) @name value: (string) @match)
 (#any-of? @name "password" "passwd")
 (#constant?)
 (#not-match? @match "^.[<${]")
 (#statement-match? "(connect|Connection|Redis|MongoClient)\\s*\\(")
 (#set! note "a connection's password is written in the code"))
