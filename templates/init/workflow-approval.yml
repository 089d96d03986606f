# Makes the gate decide again, on the same results, when an approval is given or withdrawn.
name: {{ (job_name ~ " approval")|scalar }}
on:
  pull_request_review:
    types: [submitted, dismissed]
  pull_request:
    types: [labeled, unlabeled]
permissions: {}
jobs:
  # This job can write to Actions, so it must never check out or run the pull request's code.
  rerun:
    name: {{ (job_name ~ " approval")|scalar }}
    if: >-
      github.event.pull_request.head.repo.full_name == github.repository
      && github.event.review.state != 'commented'
      && (github.event.review || github.event.label.name == '{{ approval_label }}')
    runs-on: ubuntu-latest
    timeout-minutes: 130 # it waits for a gate that is still running
    permissions:
      actions: write # to re-run the gate's job
      pull-requests: read # the current head commit
    steps:
      - uses: oloproof/gate/rerun@{{ action_ref }}
        with:
          workflow: {{ file_stem }}.yml
          job: {{ job_name|scalar }}
