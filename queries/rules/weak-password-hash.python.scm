; trigger: (md5|sha(1|224|256|384|512|3_\d+)|hashlib\.new|\.update)\s*\([^\n]{0,80}(?i:passw|pwd)

((call function: (_) @callee arguments: (_) @arguments) @match
 (#origin-match? @callee "^hashlib[.](md5|sha(1|224|256|384|512|3_[0-9]+)|new)([(][^)]*[)][.]update)?$")
 (#match? @arguments "(?i)(^|[^a-z])(password|passwd|pwd)[0-9]?([^a-z_]|$)")
 (#not-function-match? "(?i)bcrypt|scrypt|argon|pbkdf|pwned|hibp|breach|cache|cipher|fernet|\\baes|realm|nonce")
 (#not-names-match? "\\b(token|key|signature|sign|etag|fingerprint|checksum|session|cookie)\\b")
 (#set! note "a password is hashed with a quick hash"))
