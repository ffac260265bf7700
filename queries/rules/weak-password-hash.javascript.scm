; trigger: (\.update|md5|MD5|sha(1|256|512)|SHA(1|256|512))\s*\([^\n]{0,80}(?i:passw|pwd)

((call_expression function: (_) @callee arguments: (_) @arguments) @match
 (#origin-match? @callee "(?s)createHash[(][^)]*[)]\\s*([.]update[(][^)]*[)]\\s*)*[.]update$|(^|[.])(?i:md5|sha(1|256|512))$")
 (#match? @arguments "((^|[^A-Za-z])(password|passwd|pwd)|[a-z]Password)[0-9]?([^A-Za-z_]|$)")
 (#not-function-match? "(?i)bcrypt|scrypt|argon|pbkdf|pwned|hibp|breach|cache|cipher|\\baes|realm|nonce")
 (#not-names-match? "\\b(token|key|signature|sign|etag|fingerprint|checksum|session|cookie)\\b")
 (#set! note "a password is hashed with a quick hash"))
