; trigger: create(Cipher|Decipher)(\s*\(|iv\s*\(\s*['"`](?i:des|rc[24]|bf|[a-z0-9-]*ecb))|CryptoJS\.(DES|TripleDES|RC4|mode\.ECB)

((call_expression function: (_) @callee arguments: (_ (_) @algorithm)) @match
 (#position? @algorithm 1)
 (#match? @callee "create(Cipher|Decipher)iv$")
 (#match? @algorithm "^['\"`](?i:des|rc[24]|bf|[a-z0-9-]*ecb)")
 (#set! note "a broken cipher, or ECB mode"))

((call_expression function: (_) @callee) @match
 (#match? @callee "^crypto[.]create(Cipher|Decipher)$")
 (#set! note "a key and IV derived from a password with MD5 and no salt"))

((member_expression) @match
 (#any-of? @match "CryptoJS.DES" "CryptoJS.TripleDES" "CryptoJS.RC4" "CryptoJS.mode.ECB")
 (#set! note "a broken cipher, or ECB mode"))
