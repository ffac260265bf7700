; trigger: Math\.random\s*\(|pseudoRandomBytes

((call_expression function: (_) @callee) @match
 (#any-of? @callee "Math.random" "crypto.pseudoRandomBytes")
 (#names-match? "\\b(token|password|passwd|secret|nonce|salt|otp|csrf|pin|api key|session (id|key)|(reset|verification|verify|invite|auth|recovery|backup) code)\\b")
 (#not-statement-match? "(?i)sleep|jitter|delay|timeout")
 (#set! note "a predictable value is used as a secret"))

((call_expression function: (_) @callee) @match
 (#eq? @callee "Math.random")
 (#statement-match? "^(res\\.cookie\\(|req\\.session\\.)")
 (#set! note "a predictable value goes into a cookie or the session"))
