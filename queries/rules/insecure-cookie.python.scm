; trigger: set_(signed_|secure_)?cookie\s*\(|COOKIE_(SECURE|HTTPONLY)['"]?\]?\s*=\s*False

((call function: (_) @callee arguments: (_ (keyword_argument name: (_) @name value: (false)) @match))
 (#match? @callee "set_(signed_|secure_)?cookie$")
 (#any-of? @name "secure" "httponly")
 (#set! note "a cookie's protection is switched off"))

((call function: (_) @callee arguments: (_ (_) @name) @arguments) @match
 (#position? @name 1)
 (#match? @callee "[.]set_(signed_|secure_)?cookie$")
 (#match? @name "(?i)sess|token|auth|jwt")
 (#not-match? @name "(?i)csrf|xsrf")
 (#not-match? @arguments "(?s)secure.*httponly|httponly.*secure|(secure|httponly)[ ]*=[ ]*False|[*][*]|(max_age|expires)[ ]*=[ ]*0")
 (#set! note "a sign-in cookie lacks Secure or HttpOnly"))

([(assignment left: (_) @name right: (false)) (keyword_argument name: (_) @name value: (false))] @match
 (#match? @name "(SESSION|REMEMBER|JWT)_COOKIE_(SECURE|HTTPONLY)|CSRF_COOKIE_SECURE")
 (#not-optional?)
 (#set! note "a cookie's protection is switched off"))
