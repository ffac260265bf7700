; trigger: (print|\.(debug|info|warning|warn|error|exception|critical))\s*\(([^()]*[{,+%(])?\s*[\w.]*(?i:password|passwd|secret|(api|private)_?key|(access|refresh|auth|session|bearer)_?token)(_?(?i:key))?\s*[},)]

([(argument_list [(identifier) (attribute)] @match)
  (interpolation expression: [(identifier) (attribute)] @match)
  (binary_operator right: [(identifier) (attribute)] @match)]
 (#match? @match "(?i)(password|passwd|secret|(api|secret|private)_?key|(access|refresh|auth|session|bearer)_?token)$")
 (#not-match? @match "(?i)(^|[._])(has|is|use|show|masked|hashed|redacted)_")
 (#statement-match? "^(print|[\\w.]*(?i:log)\\w*\\.(debug|info|warning|warn|error|exception|critical))\\s*\\(")
 (#not-statement-match? "(?i)mask|redact|\\b(len|bool)\\(")
 (#set! note "a credential is written to the log"))
