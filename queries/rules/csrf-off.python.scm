; trigger: [@(]csrf[._]exempt|csrf[._]exempt\s*\(|(WTF_CSRF_ENABLED|WTF_CSRF_CHECK_DEFAULT|JWT_COOKIE_CSRF_PROTECT|xsrf_cookies)['"]?\]?\s*=\s*False|MIDDLEWARE\s*=\s*[\[(]

((decorator) @match
 (#match? @match "^@(csrf[._]exempt|method_decorator[(]csrf_exempt)")
 (#not-names-match? "\\b(webhook|hook|callback)")
 (#set! note "the view is exempt from CSRF checks"))

((call function: (_) @callee) @match
 (#any-of? @callee "csrf_exempt" "csrf.exempt")
 (#set! note "the view is exempt from CSRF checks"))

([(assignment left: (_) @name right: (false)) (keyword_argument name: (_) @name value: (false))] @match
 (#match? @name "WTF_CSRF_ENABLED|WTF_CSRF_CHECK_DEFAULT|JWT_COOKIE_CSRF_PROTECT|xsrf_cookies")
 (#not-optional?)
 (#set! note "CSRF checks are off for the whole application"))

((assignment left: (_) @match right: (_) @list)
 (#eq? @match "MIDDLEWARE")
 (#match? @list "SessionMiddleware")
 (#not-match? @list "(?mi)^[^#\n]*csrf")
 (#set! note "Django's CSRF middleware is left out"))
