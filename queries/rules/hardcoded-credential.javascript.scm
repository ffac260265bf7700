; trigger: (?i:password|passwd|pwd|secret|token|(api|access|private)_?key)['"]?\]?\s*(:\s*string\s*)?(={1,3}|!==?|:|\|\||\?\?)\s*['"][^\s'"]*[0-9!@#][^\s'"]*['"]

([(variable_declarator name: (_) @name value: (string) @match)
  (pair key: (_) @name value: (string) @match)
  (_ left: (_) @name right: (string) @match)]
 (#match? @name "(?i)(password|passwd|pwd|secret|token|(api|access|private)_?key)[]'\"]*$")
 (#credential?)
 (#set! note "a credential is written in the code"))
