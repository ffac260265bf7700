; trigger: \.(log|debug|info|warn|error|trace)\s*\(([^()]*[{,+])?\s*[\w.]*(?i:password|passwd|secret|(api|private)_?key|(access|refresh|auth|session|bearer)_?token)(_?(?i:key))?\s*[},)]

([(arguments [(identifier) (member_expression)] @match)
  (template_substitution [(identifier) (member_expression)] @match)
  (binary_expression operator: "+" right: [(identifier) (member_expression)] @match)
  (object (shorthand_property_identifier) @match)]
 (#match? @match "(?i)(password|passwd|secret|(api|secret|private)_?key|(access|refresh|auth|session|bearer)_?token)$")
 (#not-match? @match "(^|[.])(has|is|use|show|masked|hashed|redacted)[A-Z]")
 (#statement-match? "^(console|[\\w.]*(?i:log)\\w*)\\.(log|debug|info|warn|error|trace)\\s*\\(")
 (#not-statement-match? "(?i)mask|redact|Boolean\\(")
 (#set! note "a credential is written to the log"))
