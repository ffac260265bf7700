; trigger: ['"`]\s*(SELECT\s|select [^\n]* from |INSERT INTO|insert into|DELETE FROM|delete from|UPDATE \S+\s+SET|update \S+ set )

; A tagged template passes its values as parameters. Names in capitals are taken for constants.
([(template_string (template_substitution (_) @value)) @text
  (binary_expression left: (_) @text operator: "+" right: (_) @value)] @match
 (#match? @text "^[( \n]*[a-z]?['\"`]+[ \n\t(]*(SELECT[ \n](?s:.*)[ \n'\"]FROM[ \n]|select (?s:.*) from |(INSERT INTO|insert into|DELETE FROM|delete from)[ \n]|UPDATE [^ ]+[ \n]+SET |update [^ ]+ set )")
 (#not-match? @value "^([A-Za-z_]+[.])*[A-Z_][A-Z0-9_]*$|^[0-9]|^(Number|parseInt)[(]|[pP]laceholder|escape(Id)?[(]")
 (#not-constant? @value)
 (#not-parent-is? "call_expression")
 (#set! note "SQL text is built from values"))
