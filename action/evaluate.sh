#!/usr/bin/env bash
# Runs the policy's evaluation, with no GitHub token in its environment.
set -euo pipefail
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

# The action passes no token to this step, but a job's `env` or another runner can. The summary is
# withheld too, because a tool could publish answers there.
unset GITHUB_TOKEN GH_TOKEN INPUT_TOKEN ACTIONS_RUNTIME_TOKEN GITHUB_STEP_SUMMARY

load_command_line command --phase=evaluate
exec "${command_line[@]}" </dev/null 2>&1
