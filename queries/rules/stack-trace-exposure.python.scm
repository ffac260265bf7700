; trigger: (return|Response\s*\(|Exception\s*\(|jsonify\s*\(|\.write\s*\(|abort\s*\(|detail\s*=|['"]\s*:)[^\n]*format_exc\s*\(

((call function: (_) @callee) @match
 (#any-of? @callee "traceback.format_exc" "format_exc")
 (#statement-match? "(Response|HTTPException|jsonify|make_response|self\\.write|abort)\\s*\\(|(?s)^return\\b.*,\\s*[45]\\d\\d$")
 (#not-statement-match? "(?i)\\bif\\b.*debug")
 (#set! note "a stack trace is sent to the client"))
