#!/usr/bin/env bash
# Re-runs the job $OLOPROOF_JOB in the newest run of $OLOPROOF_WORKFLOW on the pull request's head.
# The gate reads the approvals itself, so this script decides nothing. Needs curl and jq.
set -euo pipefail

response=$(mktemp "$RUNNER_TEMP/oloproof.XXXXXX")
api_version=2026-03-10

abort_step() {
  local message=${1//[$'\r\n']/ }
  printf '::error title=Oloproof gate::%s\n' "${message//%/%25}"
  exit 1
}

skip_rerun() {
  echo "No re-run is needed: $1."
  exit 0
}

read_event() {
  jq --raw-output "$1 // empty" "$GITHUB_EVENT_PATH"
}

encode_url_component() {
  jq --null-input --raw-output --arg text "$1" '$text | @uri'
}

# Sends the method $1 to the repository's path $2. Sets `status`, and writes the body to $response.
send_request() {
  local retry_count=0
  if [[ $1 == GET ]]; then retry_count=2; fi
  # The token goes through standard input, which keeps it out of the process list.
  status=$(curl --silent --show-error --max-time 30 --retry "$retry_count" --request "$1" \
    --header @- --header 'Accept: application/vnd.github+json' --header "X-GitHub-Api-Version: $api_version" \
    --output "$response" --write-out '%{http_code}' "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$2" \
    <<<"Authorization: Bearer $GITHUB_TOKEN") || abort_step "GitHub did not respond to $1 $2. Re-run this job."
  # An Enterprise Server that predates the current version rejects it with 400.
  if [[ $status == 400 && $api_version != 2022-11-28 ]]; then
    api_version=2022-11-28
    send_request "$@"
  fi
}

describe_response() {
  echo "GitHub responded with $status, $(jq '.message' "$response" 2>/dev/null)"
}

# Aborts unless the last request succeeded. $1 is the operation, and $2 what to check.
require_success() {
  if [[ $status != 2* ]]; then
    abort_step "Could not $1: $(describe_response). $2"
  fi
}

# Re-running an outdated commit would cancel the newer commit's run in the same concurrency group.
require_current_head() {
  send_request GET "pulls/$pull_number"
  require_success "read the pull request" "This job needs the permission pull-requests: read."
  jq --exit-status --arg sha "$head_sha" '.state == "open" and .head.sha == $sha' "$response" >/dev/null ||
    skip_rerun "the pull request is closed or has a newer commit"
}

# Sets `run_id` and `run_status`.
find_newest_run() {
  send_request GET "actions/workflows/$(encode_url_component "$OLOPROOF_WORKFLOW")/runs?event=pull_request&head_sha=$head_sha&per_page=100"
  require_success "list the runs of $OLOPROOF_WORKFLOW" "Check the input workflow and the permission actions: write."
  read -r run_id run_status <<<"$(jq --raw-output --arg branch "$(read_event .pull_request.head.ref)" \
    '.workflow_runs | map(select(.head_branch == $branch)) | max_by(.id) // empty | "\(.id) \(.status)"' "$response")"
  [[ -n $run_id ]] || skip_rerun "the workflow has no run on this commit"
}

# Sets `job_id` and `conclusion`, from the run's latest attempt.
find_gate_job() {
  local page
  for ((page = 1; ; page++)); do
    send_request GET "actions/runs/$run_id/jobs?filter=latest&per_page=100&page=$page"
    require_success "list the jobs of run $run_id" "This job needs the permission actions: write."
    read -r job_id conclusion <<<"$(jq --raw-output --arg name "$OLOPROOF_JOB" \
      'first(.jobs[] | select(.name == $name)) | "\(.id) \(.conclusion)"' "$response")"
    [[ -z $job_id ]] || break
    (($(jq '.jobs | length' "$response") == 100)) ||
      abort_step "Run $run_id has no job named '$OLOPROOF_JOB'. Set the input job to the name of the gate's job."
  done
}

pull_number=$(read_event .pull_request.number)
head_sha=$(read_event .pull_request.head.sha)
[[ -n $pull_number ]] || abort_step "This action runs on the events pull_request_review and pull_request."
event_action=$(read_event .action)
review_state=$(read_event .review.state)

# Anyone can review a public repository's pull request, but only reviews with write access count.
if [[ $event_action == submitted ]]; then
  [[ $review_state != commented ]] || skip_rerun "a comment changes no approval"
  send_request GET "collaborators/$(encode_url_component "$(read_event .review.user.login)")/permission"
  [[ $status != 404 ]] || skip_rerun "the reviewer has no write access"
  require_success "read the reviewer's permission" "Re-run this job."
  jq --exit-status '.permission | . == "admin" or . == "write"' "$response" >/dev/null ||
    skip_rerun "the reviewer has no write access"
fi

# A run in progress cannot be re-run, and may already have read the approvals.
while true; do
  require_current_head
  find_newest_run
  if [[ $run_status == completed ]]; then
    find_gate_job
    if [[ $conclusion == success && ($event_action == labeled || ($event_action == submitted && $review_state == approved)) ]]; then
      skip_rerun "the gate has already passed"
    fi
    send_request POST "actions/jobs/$job_id/rerun"
    [[ $status != 2* ]] || break
    # The job of another review may have started a re-run first.
    rejection=$(describe_response)
    find_newest_run
    [[ $run_status != completed ]] ||
      abort_step "Could not re-run job $job_id: $rejection. This job needs the permission actions: write, and the run must be under 30 days old."
  fi
  echo "Waiting for run $run_id to finish."
  sleep "${OLOPROOF_POLL_INTERVAL:-30}"
done
echo "Job $job_id of run $run_id will decide again."
