; trigger: (autoescape|autoEscape)['"]?\s*:\s*false|noEscape['"]?\s*:\s*true|Mustache\.escape\s*=|SafeString\(

((pair key: (_) @key value: (false)) @match
 (#match? @key "^.?auto[eE]scape.?$")
 (#set! note "templates do not escape their values"))

((pair key: (_) @key value: (true)) @match
 (#match? @key "^.?noEscape.?$")
 (#set! note "templates do not escape their values"))

((assignment_expression left: (_) @target) @match
 (#eq? @target "Mustache.escape")
 (#set! note "Mustache's escaping is replaced"))

; JSON leaves `</script>` and every other tag as it is, and a helper is there to be given any value.
((new_expression constructor: (_) @class) @match
 (#match? @class "SafeString$")
 (#function-match? "JSON\\.stringify\\(")
 (#not-function-match? "(?i)replace|escape|encode|sanit|purif|highlight|xss")
 (#file-match? "registerHelper|addFilter|helpers")
 (#set! note "a template's helper marks JSON as safe, and JSON does not escape tags")
 (#set! certain))
