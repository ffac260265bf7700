; trigger: (jsonify|JsonResponse|JSONResponse|json_response|return)[ (]+(dict\(|str\(|\{[^\n]{0,40}dict\()?os\.environ\s*[)\n]

([(call function: (_) @callee arguments: (_) @given) (return_statement "return" @callee (_) @given)] @match
 (#match? @callee "(jsonify|JsonResponse|JSONResponse|json_response|^return)$")
 (#match? @given "^[(]?([{][^\n]*)?(dict[(]|str[(])?os[.]environ[)}]*$")
 (#function-match? "jsonify|JsonResponse|JSONResponse|json_response|@\\w+[.](route|get|post)[(]")
 (#set! note "the answer holds every environment variable"))
