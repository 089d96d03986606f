#!/usr/bin/env bash
# Exits with the gate's exit code. Only a literal 0 passes: a missing code is a crash.
set -euo pipefail

exit_code=$OLOPROOF_EXIT_CODE
case $exit_code in
  0) exit 0 ;;
  1) reason="a rule failed" ;;
  2) reason="an input or the policy is invalid" ;;
  3) reason="the evidence is insufficient" ;;
  4) reason="a review is required" ;;
  6) reason="approval is pending" ;;
  *) exit_code=5 reason="the run is partial, or the gate could not finish" ;;
esac
echo "::error title=Oloproof gate::Blocked: $reason. The job summary says what to do."
exit "$exit_code"
