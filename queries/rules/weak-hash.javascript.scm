; trigger: (createHash|digest)\s*\(\s*['"`](?i:md[45]|sha-?1)|(md5|sha1|\.MD5|\.SHA1)\s*\(

((call_expression function: (_) @callee arguments: (_ (_) @algorithm)) @match
 (#position? @algorithm 1)
 (#match? @callee "(createHash|subtle[.]digest)$")
 (#match? @algorithm "^['\"`](?i:md[45]|sha-?1).$")
 (#not-names-match? "\\b(cache|cached|etag|e tag|gravatar|avatar|checksum|fingerprint|colou?r|thumbnail|dedup\\w*)\\b")
 (#set! note "MD5 or SHA-1"))

((call_expression function: (_) @callee) @match
 (#any-of? @callee "md5" "sha1" "CryptoJS.MD5" "CryptoJS.SHA1")
 (#not-names-match? "\\b(cache|cached|etag|e tag|gravatar|avatar|checksum|fingerprint|colou?r|thumbnail|dedup\\w*)\\b")
 (#set! note "MD5 or SHA-1"))
