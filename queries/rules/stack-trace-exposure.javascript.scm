; trigger: \b(e|ex|err|error|exception)\??\.stack\b

((member_expression property: (_) @name) @match
 (#eq? @name "stack")
 (#statement-match? "^(return\\s+)?((res|response|reply)\\s*\\.(\\w+\\([^()]*\\)\\s*\\.)*(send|json|end|write|render)\\s*\\(|ctx\\.body\\s*=|(Next)?Response\\.json\\s*\\(|new Response\\s*\\()")
 (#not-function-match? "NODE_ENV|(?i)development|isDev|debug")
 (#set! note "a stack trace is sent to the client"))
