; trigger: raw_query

((call function: (_) @callee arguments: (_) @arguments) @match
 (#eq? @callee "tenants.raw_query")
 (#not-match? @arguments "tenant\\s*=")
 (#set! note "the query names no tenant")
 (#set! certain))
