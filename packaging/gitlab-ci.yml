# Checks each merge request. Copy the job into .gitlab-ci.yml, and set BUGB_URL and BUGB_REV
# to the address of bugb's repository and the commit to build.
bugb:
  image: rust:1.95
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  before_script:
    - cargo install --locked --git "$BUGB_URL" --rev "$BUGB_REV" bugb
  script:
    - git fetch origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - target=$(git rev-parse FETCH_HEAD)
    - bugb triage --range "$target...HEAD" --policy-from "$target" --format html >bugb.html || test $? -eq 1
    - bugb triage --range "$target...HEAD" --policy-from "$target"
  artifacts:
    when: always
    expose_as: bugb report
    paths:
      - bugb.html
