#!/usr/bin/env bash
# Decides, and writes the reports. Any decision ends this step with 0: finish.sh fails the job.
set -euo pipefail
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

outputs=$OLOPROOF_STATE_DIRECTORY/outputs
stderr=$OLOPROOF_STATE_DIRECTORY/stderr

# Runs `command_line`, sets `exit_code`, and succeeds if the outputs confirm that code. The outputs
# go to a temporary file first, so that a process killed halfway leaves none.
run_decision() {
  exit_code=0
  : >"$outputs"
  GITHUB_OUTPUT=$outputs "${command_line[@]}" </dev/null 2>"$stderr" || exit_code=$?
  escape_log <"$stderr"
  grep -qx "exit-code=$exit_code" "$outputs"
}

# Runs the binary again, to write a report on why its first run has no decision.
report_failure() {
  local message expected_code=5 option=--crash-message
  message=$(awk 'NF { print substr($0, 1, 300); if (++lines == 4) exit; next } lines { exit }' "$stderr")
  if ((exit_code == 2)); then
    expected_code=2 option=--usage-error
  elif ((exit_code > 128)); then
    message="killed by signal $((exit_code - 128))"$'\n'$message
  else
    message="exited with $exit_code and left no decision"$'\n'$message
  fi
  load_command_line minimal-command --phase=decide "$option=$message"
  if ! run_decision || ((exit_code != expected_code)); then
    abort_step "${command_line[0]} did not work as oloproof: $message"
  fi
}

load_command_line command --phase=decide
run_decision || report_failure
cat "$outputs" >>"$GITHUB_OUTPUT"
