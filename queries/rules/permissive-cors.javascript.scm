; trigger: origin['"]?\s*:\s*true|(?i:Access-Control-Allow-Origin)['"`]\s*,\s*(req|ctx)

((object (pair key: (_) @key value: (true)) @match) @options
 (#match? @key "^.?origin.?$")
 (#match? @options "credentials.?[ ]*:[ ]*true")
 (#set! note "any origin may send requests with the user's cookies"))

((arguments) @match
 (#match? @match "(?i)^[(][ \n]*.Access-Control-Allow-Origin.[ \n]*,[ \n]*(req|request|ctx)[.][^,]*origin")
 (#not-optional?)
 (#set! note "the caller's own origin is allowed, unchecked"))
