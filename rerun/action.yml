name: Oloproof gate re-run
description: Re-runs the gate's job on a pull request after a review or a label changes its approvals.
author: Oloproof

inputs:
  workflow:
    description: The file name of the gate's workflow.
    default: release-gate.yml
  job:
    description: The name of the gate's job, as the pull request's checks show it.
    default: Release gate
  token:
    description: "A token with `actions: write` and `pull-requests: read`."
    default: ${{ github.token }}

# This job can write to Actions, so it checks nothing out and restores no cache.
runs:
  using: composite
  steps:
    - name: Re-run the gate's job
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        OLOPROOF_WORKFLOW: ${{ inputs.workflow }}
        OLOPROOF_JOB: ${{ inputs.job }}
      run: bash "$GITHUB_ACTION_PATH/rerun.sh"
