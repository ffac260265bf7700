; trigger: (?i:password|passwd|pwd|secret|token|(api|access|private)_?key)['"]?\]?\s*(:\s*string\s*)?(={1,3}|!==?|:|\|\||\?\?)\s*['"][^\s'"]*[0-9!@#][^\s'"]*['"]|(createConnection|createPool|new Pool|new Client)\s*\(\s*\{[^}]*password\s*:\s*['"]

([(variable_declarator name: (_) @name value: (string) @match)
  (pair key: (_) @name value: (string) @match)
  (_ left: (_) @name right: (string) @match)]
 (#match? @name "(?i)(password|passwd|pwd|secret|token|(api|access|private)_?key)[]'\"]*$")
 (#credential?)
 (#set! note "a credential is written in the code"))

; Whatever opens a connection is a real password, however weak.
((pair key: (_) @name value: (string) @match)
 (#eq? @name "password")
 (#constant?)
 (#not-match? @match "^.[<${]")
 (#statement-match? "(createConnection|createPool|new Pool|new Client)\\s*\\(")
 (#set! note "a connection's password is written in the code"))
