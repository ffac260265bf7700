#!/usr/bin/env bash
# The step of action.yml that runs bugb. Its exit status is bugb's.
set -euo pipefail

not_checked() {
  echo "::error title=bugb did not check this change::$1"
  exit 2
}

has_commit() {
  git cat-file -e "$1^{commit}" 2>/dev/null
}

if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
  not_checked "The checkout is shallow, so there is no base to compare with. Set 'fetch-depth: 0' on actions/checkout, or run: git fetch --unshallow origin"
fi

reports="$RUNNER_TEMP/bugb-reports"
arguments=(triage --out "$reports")
default_branch="origin/${BUGB_DEFAULT_BRANCH:-}"
if [ -n "${BUGB_TARGET:-}" ]; then
  has_commit "$BUGB_TARGET" || not_checked "The base commit is not in the checkout. Run: git fetch origin $BUGB_TARGET"
  arguments+=(--range "$BUGB_TARGET...HEAD" --policy-from "$BUGB_TARGET")
elif [ -n "${BUGB_BEFORE:-}" ] && has_commit "$BUGB_BEFORE"; then
  arguments+=(--range "$BUGB_BEFORE..HEAD")
elif [ -n "${BUGB_BEFORE:-}" ] && has_commit "$default_branch" && [ "${GITHUB_REF_NAME:-}" != "$BUGB_DEFAULT_BRANCH" ]; then
  # A new branch, or one whose old tip was forced away.
  arguments+=(--range "$default_branch...HEAD")
fi
if [ "${BUGB_STRICT:-}" = true ]; then
  arguments+=(--strict)
fi

# The runner obeys commands in the log, and the log quotes the change's source.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$resume"
status=0
"$BUGB" "${arguments[@]}" || status=$?
echo "::$resume::"
[ "$status" -le 1 ] || not_checked "bugb failed. The log says why."

for report in sarif:bugb.sarif markdown:bugb.md html:bugb.html; do
  "$BUGB" "${arguments[@]}" --format "${report%:*}" >"$reports/${report#*:}" || [ $? -eq 1 ] || not_checked "bugb failed. The log says why."
done
cat "$reports/bugb.md" >>"$GITHUB_STEP_SUMMARY"
{
  echo "reports=$reports"
  echo "blocked=$([ "$status" -eq 1 ] && echo true || echo false)"
} >>"$GITHUB_OUTPUT"
exit "$status"
