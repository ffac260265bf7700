; trigger: inspector\.open\s*\(|use\s*\(\s*errorhandler\s*\(

((call_expression function: (_) @callee) @match
 (#eq? @callee "inspector.open")
 (#set! note "Node's inspector is opened")
 (#certain-if-match? "['\"`](0\\.0\\.0\\.0|::)['\"`]")
 (#certain-if-not-optional?))

((call_expression function: (_) @callee) @match
 (#eq? @callee "errorhandler")
 (#not-optional?)
 (#set! note "the development error page is always on"))
