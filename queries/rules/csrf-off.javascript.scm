; trigger: (csrf|csrfPrevention|checkOrigin|disableCSRFCheck)['"]?\s*:\s*(false|true)

((pair key: (_) @key value: (false)) @match
 (#match? @key "^.?(csrf|csrfPrevention|checkOrigin).?$")
 (#not-optional?)
 (#set! note "CSRF checks are off"))

((pair key: (_) @key value: (true)) @match
 (#match? @key "^.?disableCSRFCheck.?$")
 (#not-optional?)
 (#set! note "CSRF checks are off"))
