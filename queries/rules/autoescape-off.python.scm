; trigger: autoescape['"]?\s*[=:]\s*(False|None)|Environment\s*\(\s*loader

([(keyword_argument name: (_) @name value: [(false) (none)])
  (assignment left: (attribute) @name right: [(false) (none)])
  (pair key: (_) @name value: (false))] @match
 (#match? @name "autoescape.?$")
 (#set! note "templates do not escape their values"))

; Jinja escapes nothing by default, which matters only where it renders HTML.
((call function: (_) @callee arguments: (_) @arguments) @match
 (#any-of? @callee "Environment" "jinja2.Environment")
 (#not-match? @arguments "autoescape|[*][*]")
 (#file-match? "\\.html['\"]")
 (#set! note "Jinja does not escape values unless told to"))
