#!/usr/bin/env bash
# Downloads the baseline, and outputs the cache key of the results.
set -euo pipefail
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

load_command_line command --phase=prepare
"${command_line[@]}" </dev/null 2>&1 | escape_log
