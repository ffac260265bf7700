; trigger: (\.(send|json|end|write|render)\s*\(|new Response\s*\(|ctx\.body\s*=)[^;]*?\.stack\b

((member_expression property: (_) @name) @match
 (#eq? @name "stack")
 (#statement-match? "^(return\\s+)?((res|response|reply)\\s*\\.(\\w+\\([^()]*\\)\\s*\\.)*(send|json|end|write|render)\\s*\\(|ctx\\.body\\s*=|(Next)?Response\\.json\\s*\\(|new Response\\s*\\()")
 (#not-function-match? "NODE_ENV|(?i)development|isDev|debug")
 (#set! note "a stack trace is sent to the client"))
