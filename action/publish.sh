#!/usr/bin/env bash
# Publishes the stored decision. A failure here is a warning, and never changes the job's result.
set -euo pipefail
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

stderr=$OLOPROOF_STATE_DIRECTORY/stderr

load_command_line minimal-command --phase=publish "--report-url=$OLOPROOF_REPORT_URL"
if ! "${command_line[@]}" </dev/null 2>"$stderr"; then
  echo "::warning::Could not publish the report. The decision is unchanged."
  cat "$OLOPROOF_REPORT_MARKDOWN" >"$GITHUB_STEP_SUMMARY" || true
fi
escape_log <"$stderr"
