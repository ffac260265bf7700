; trigger: ['"`]\s*(SELECT\s|select [^\n]* from |INSERT INTO|insert into|DELETE FROM|delete from|UPDATE \S+\s+SET|update \S+ set )

; Names in capitals are taken for constants, and a list of placeholders is the usual way to write IN.
([(string (interpolation expression: (_) @value)) @text
  (concatenated_string (_ (interpolation expression: (_) @value))) @text
  (binary_operator left: (_) @text operator: ["+" "%"] right: (_) @value)
  (call function: (attribute object: (_) @text attribute: (_) @method) arguments: (_ (_) @value))] @match
 (#match? @text "^[( \n]*[a-z]?['\"`]+[ \n\t(]*(SELECT[ \n](?s:.*)[ \n'\"]FROM[ \n]|select (?s:.*) from |(INSERT INTO|insert into|DELETE FROM|delete from)[ \n]|UPDATE [^ ]+[ \n]+SET |update [^ ]+ set )")
 (#not-match? @value "^([A-Za-z_]+[.])*[A-Z_][A-Z0-9_]*$|^[0-9]|^(int|len)[(]|placeholder|db_table|__tablename__")
 (#eq? @method "format")
 (#not-constant? @value)
 (#set! note "SQL text is built from values"))
