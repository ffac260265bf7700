; trigger: autoescape['"]?\s*[=:]\s*(False|None)|Environment\s*\(\s*loader|(mark_safe|Markup)\(\s*\w*\.?dumps\(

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

; JSON leaves `</script>` and every other tag as it is, and a filter is there to be given any value.
((decorated_definition
   (decorator) @decorator
   definition: (function_definition
     parameters: (parameters . (identifier) @parameter)
     body: (block (return_statement
       (call function: (_) @callee
         arguments: (argument_list . (call function: (_) @encoder arguments: (argument_list . (identifier) @value)))) @match))))
 (#match? @decorator "filter")
 (#match? @callee "(mark_safe|Markup)$")
 (#match? @encoder "dumps$")
 (#eq? @value @parameter)
 (#not-function-match? "(?i)replace|escape|translate|sanit|clean|html")
 (#set! note "a template's filter marks JSON as safe, and JSON does not escape tags")
 (#set! certain))
