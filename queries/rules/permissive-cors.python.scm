; trigger: (allow|supports)_credentials\s*=\s*True|CORS_(ORIGIN_ALLOW_ALL|ALLOW_ALL_ORIGINS)\s*=\s*True|Access-Control-Allow-Origin['"]\]?\s*[=,]\s*(self\.)?request

((argument_list (keyword_argument name: (_) @name value: (true)) @match) @arguments
 (#eq? @name "allow_credentials")
 (#match? @arguments "allow_origins[ ]*=[ ]*[\\[(]?[ \n]*.[*].|allow_origin_regex[ ]*=[ ]*r?.[.][*]['\"]")
 (#set! note "any origin may send requests with the user's cookies"))

; Flask-CORS allows every origin unless it is given some.
((argument_list (keyword_argument name: (_) @name value: (true)) @match) @arguments
 (#eq? @name "supports_credentials")
 (#match? @arguments "origins.?[ ]*[=:][ ]*\\[?.[*]['\"]")
 (#set! note "any origin may send requests with the user's cookies"))

((argument_list (keyword_argument name: (_) @name value: (true)) @match) @arguments
 (#eq? @name "supports_credentials")
 (#not-match? @arguments "origins|resources|[*][*]")
 (#statement-match? "CORS\\(")
 (#set! note "any origin may send requests with the user's cookies"))

((assignment left: (_) @name right: (true)) @match
 (#any-of? @name "CORS_ORIGIN_ALLOW_ALL" "CORS_ALLOW_ALL_ORIGINS")
 (#file-match? "CORS_ALLOW_CREDENTIALS\\s*=\\s*True")
 (#not-optional?)
 (#set! note "any origin may send requests with the user's cookies"))

([(assignment) (argument_list)] @match
 (#match? @match "^([(][ \n]*|[A-Za-z_.]+\\[).Access-Control-Allow-Origin.[], =\n]+(self[.])?request[.][^,]*(?i:origin)")
 (#not-optional?)
 (#set! note "the caller's own origin is allowed, unchecked"))
