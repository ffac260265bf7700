- id: bugb
  name: bugb
  description: Stops a push that makes something exploitable. Builds bugb from this repository.
  entry: bugb hook pre-push
  # The wheel is built from Cargo.lock, which `language: rust` would ignore.
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: bugb-system
  name: bugb
  description: Stops a push that makes something exploitable. Runs the bugb that is on PATH.
  entry: bugb hook pre-push
  language: system
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"
