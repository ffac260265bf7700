; trigger: \.(json|send)\s*\(\s*(\{[^\n]{0,60})?process\.env\s*[,})]

((call_expression function: (_) @callee arguments: (_) @given) @match
 (#match? @callee "^(res|response|reply|c|Response|NextResponse)\\b.*[.](json|send)$")
 (#match? @given "(^[(]|[:.])\\s*process[.]env\\s*[,})]")
 (#set! note "the answer holds every environment variable"))
