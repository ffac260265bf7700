; trigger: (autoescape|autoEscape)['"]?\s*:\s*false|noEscape['"]?\s*:\s*true|Mustache\.escape\s*=

((pair key: (_) @key value: (false)) @match
 (#match? @key "^.?auto[eE]scape.?$")
 (#set! note "templates do not escape their values"))

((pair key: (_) @key value: (true)) @match
 (#match? @key "^.?noEscape.?$")
 (#set! note "templates do not escape their values"))

((assignment_expression left: (_) @target) @match
 (#eq? @target "Mustache.escape")
 (#set! note "Mustache's escaping is replaced"))
