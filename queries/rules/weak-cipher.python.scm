; trigger: (DES3?|ARC[24]|Blowfish|XOR)\.new|algorithms\.(TripleDES|ARC4|Blowfish|IDEA|CAST5)|MODE_ECB|modes\.ECB

((call function: (_) @callee) @match
 (#match? @callee "(^|[.])(DES3?|ARC[24]|Blowfish|XOR)[.]new$|algorithms[.](TripleDES|ARC4|Blowfish|IDEA|CAST5)$")
 (#set! note "a broken or outdated cipher"))

((attribute) @match
 (#match? @match "^[A-Za-z.]*(AES[.]MODE_ECB|modes[.]ECB)$")
 (#set! note "ECB mode, which shows repeated blocks"))
