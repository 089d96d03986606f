#!/usr/bin/env bash
# Converts the action's inputs to command lines, and stores them in a new state directory.
set -euo pipefail
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

state_directory=$(mktemp -d "$RUNNER_TEMP/oloproof.XXXXXX")
arguments=("$OLOPROOF_BINARY" "--state-directory=$state_directory")

# Appends each non-blank line of $2, trimmed, with the prefix $1.
append_lines() {
  local line
  while read -r line; do
    if [[ -n $line ]]; then arguments+=("$1$line"); fi
  done <<<"${2//$'\r'/}"
}

# The minimal command line has only valid options, so it can publish that another input is invalid.
append_lines --check-name= "${OLOPROOF_CHECK_NAME%%$'\n'*}"
case $OLOPROOF_COMMENT in true | false) arguments+=("--comment=$OLOPROOF_COMMENT") ;; esac
case $OLOPROOF_COMMIT_STATUS in true | false) arguments+=("--commit-status=$OLOPROOF_COMMIT_STATUS") ;; esac
printf '%s\0' "${arguments[@]}" >"$state_directory/minimal-command"

arguments=("${arguments[@]:0:2}")
append_lines --working-directory= "$OLOPROOF_WORKING_DIRECTORY"
append_lines --policy= "$OLOPROOF_POLICY"
append_lines --baseline= "$OLOPROOF_BASELINE"
append_lines --baseline-artifact= "$OLOPROOF_BASELINE_ARTIFACT"
append_lines --baseline-workflow= "$OLOPROOF_BASELINE_WORKFLOW"
append_lines --labels= "$OLOPROOF_LABELS"
append_lines --from= "$OLOPROOF_FROM"
append_lines --judge= "$OLOPROOF_JUDGE"
append_lines --system= "$OLOPROOF_SYSTEM"
append_lines --check-name= "$OLOPROOF_CHECK_NAME"
append_lines --comment= "$OLOPROOF_COMMENT"
append_lines --commit-status= "$OLOPROOF_COMMIT_STATUS"
append_lines --approved-by= "$OLOPROOF_APPROVED_BY"
append_lines --approval-label= "$OLOPROOF_APPROVAL_LABEL"
append_lines --release-branch= "$OLOPROOF_RELEASE_BRANCHES"
case $OLOPROOF_DETAILS in
  true) arguments+=(--details) ;;
  false) arguments+=(--no-details) ;;
  *) append_lines --details= "$OLOPROOF_DETAILS" ;; # any other value is a usage error
esac
arguments+=(--)
append_lines "" "$OLOPROOF_SCORES"
printf '%s\0' "${arguments[@]}" >"$state_directory/command"

set_output state-directory "$state_directory"
