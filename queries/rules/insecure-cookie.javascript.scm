; trigger: (httpOnly|secure)['"]?\s*:\s*false|\.cookie\s*\(

((pair key: (_) @key value: (false)) @match
 (#match? @key "^.?(httpOnly|secure).?$")
 (#statement-match? "(?i)cookie|session\\s*\\(")
 (#not-names-match? "\\b(proxy|smtp|mail|transport)")
 (#set! note "a cookie's protection is switched off"))

; Options that come from a variable may hold the flags.
((call_expression function: (_) @callee arguments: (_ (_) @name) @arguments) @match
 (#position? @name 1)
 (#match? @callee "^(res|response|reply)[.]cookie$")
 (#match? @name "(?i)sess|token|auth|jwt")
 (#not-match? @name "(?i)csrf|xsrf")
 (#not-match? @arguments "(?s)secure.*httpOnly|httpOnly.*secure|(secure|httpOnly):[ ]*false|[.]{3}|,[ ]*(''|\"\")|^[^,]*,[^{]*,[ \n]*[A-Za-z]")
 (#set! note "a sign-in cookie lacks Secure or HttpOnly"))
