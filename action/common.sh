# shellcheck shell=bash
# Functions that the action's steps share. All scripts run on bash 3.2, the version in macOS.

set_output() {
  printf '%s=%s\n' "$1" "$2" >>"$GITHUB_OUTPUT"
}

# Ends a step that has no decision with exit code 5, and writes $1 to the log and the job summary.
abort_step() {
  local message=${1//[$'\r\n']/ }
  printf '::error title=Oloproof gate::%s\n' "${message//%/%25}"
  printf '## ❌ Blocked: the gate could not run\n\n    %s\n' "$message" >>"$GITHUB_STEP_SUMMARY"
  exit 5
}

# Prints the SHA-256 of standard input.
compute_sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -c 1-64
}

get_executable_suffix() {
  if [[ $RUNNER_OS == Windows ]]; then echo .exe; fi
}

# Sets the array `command_line` to the `oloproof github` command that inputs.sh stored in the file $1,
# with the options $2... added.
load_command_line() {
  local path=$OLOPROOF_STATE_DIRECTORY/$1 argument
  shift
  command_line=()
  while IFS= read -r -d '' argument; do command_line+=("$argument"); done <"$path"
  command_line=("${command_line[0]}" github "$@" "${command_line[@]:1}")
}

# Copies standard input to the log with workflow commands disabled, since it can quote an input.
escape_log() {
  tr '\r' ' ' | sed 's/^/| /; s/##\[/## [/g'
}
