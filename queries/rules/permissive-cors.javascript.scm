; trigger: origin['"]?\s*:\s*true|(?i:Access-Control-Allow-Origin)['"`]\s*,\s*(req|ctx)

((object (pair key: (_) @key value: (true)) @match) @options
 (#match? @key "^.?origin.?$")
 (#match? @options "credentials.?[ ]*:[ ]*true")
 (#set! note "any origin may send requests with the user's cookies"))

((arguments (string) @name (_) @value) @match
 (#position? @value 2)
 (#match? @name "(?i)Access-Control-Allow-Origin")
 (#match? @value "^(req|request|ctx)[.].*(?i:origin)")
 (#not-optional?)
 (#set! note "the caller's own origin is allowed, unchecked"))
