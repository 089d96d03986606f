name: Oloproof gate
description: Block a release of an AI system unless its evaluation results show that it meets your policy.
author: Oloproof
branding:
  icon: shield
  color: green

inputs:
  scores:
    description: The result files of one run, as paths or globs, one per line. If empty, the action runs the policy's `evaluation`.
  policy:
    description: The policy file.
    default: release.yaml
  baseline:
    description: The result files to compare with, as paths or globs, one per line.
  baseline-artifact:
    description: The name of the artifact that holds the base branch's results. Not together with `baseline`.
  baseline-workflow:
    description: The file name of the workflow that uploads the baseline artifact, if it is not this workflow.
  labels:
    description: The labels file that validates the judges, if not the one that the policy names.
  from:
    description: The format of the result files. By default it is detected from their content.
  judge:
    description: The model that judged, for files that name none.
  system:
    description: The one system to decide on, for files that hold several.
  details:
    description: Whether reports, logs and uploads may hold prompts and answers. By default, only in a private repository.
  html-report:
    description: Whether to upload the HTML report and link it from the comment.
    default: "true"
  token:
    description: The token for reading the base branch and publishing the report. The evaluation never receives it.
    default: ${{ github.token }}
  check-name:
    description: The name of the check run. Each name has its own comment, cache and baseline.
    default: Oloproof gate
  comment:
    description: Whether to keep the report in a comment on the pull request.
    default: "true"
  commit-status:
    description: Whether to set a commit status as well.
    default: "false"
  approved-by:
    description: Who approves whatever needs a review, one name per line. The names are not verified.
  approval-label:
    description: A pull request label that counts as an approval of the current head commit.
  release-branches:
    description: Branches besides the default one whose commits are already reviewed, as names or globs, one per line.
  binary:
    description: An `oloproof` binary to use instead of the action's own, as a path or a command.
  working-directory:
    description: The directory that the paths of results, policy and labels are relative to.
    default: .

outputs:
  action:
    description: ALLOW, WARN or BLOCK.
    value: ${{ steps.decide.outputs.action || 'BLOCK' }}
  exit-code:
    description: The gate's exit code, from 0 to 6.
    value: ${{ steps.decide.outputs.exit-code || '5' }}
  report-json:
    description: The path of the report as JSON.
    value: ${{ steps.decide.outputs.report-json }}
  report-markdown:
    description: The path of the report as Markdown.
    value: ${{ steps.decide.outputs.report-markdown }}
  report-html:
    description: The path of the report as HTML.
    value: ${{ steps.decide.outputs.report-html }}
  report-url:
    description: The URL of the uploaded HTML report, if it was uploaded.
    value: ${{ steps.upload-report.outputs.artifact-url }}
  check-url:
    description: The URL of the check run, if one was created.
    value: ${{ steps.publish.outputs.check-url }}

runs:
  using: composite
  steps:
    - name: Find the binary
      id: find
      shell: bash
      env:
        OLOPROOF_BINARY: ${{ inputs.binary }}
      run: bash "$GITHUB_ACTION_PATH/action/find.sh"

    - name: Restore an earlier build
      if: steps.find.outputs.build-key != ''
      continue-on-error: true
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        key: ${{ steps.find.outputs.build-key }}
        path: ${{ steps.find.outputs.binary }}

    - name: Build from source
      id: build
      if: steps.find.outputs.build-key != ''
      shell: bash
      env:
        OLOPROOF_BINARY: ${{ steps.find.outputs.binary }}
      run: bash "$GITHUB_ACTION_PATH/action/build.sh"

    # An explicit step, because the post step of actions/cache is skipped whenever the gate blocks.
    - name: Save the build
      if: steps.build.outputs.built == 'true'
      continue-on-error: true
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        key: ${{ steps.find.outputs.build-key }}
        path: ${{ steps.find.outputs.binary }}

    - name: Read the inputs
      id: inputs
      shell: bash
      env:
        OLOPROOF_BINARY: ${{ steps.find.outputs.binary }}
        OLOPROOF_SCORES: ${{ inputs.scores }}
        OLOPROOF_POLICY: ${{ inputs.policy }}
        OLOPROOF_BASELINE: ${{ inputs.baseline }}
        OLOPROOF_BASELINE_ARTIFACT: ${{ inputs.baseline-artifact }}
        OLOPROOF_BASELINE_WORKFLOW: ${{ inputs.baseline-workflow }}
        OLOPROOF_LABELS: ${{ inputs.labels }}
        OLOPROOF_FROM: ${{ inputs.from }}
        OLOPROOF_JUDGE: ${{ inputs.judge }}
        OLOPROOF_SYSTEM: ${{ inputs.system }}
        OLOPROOF_DETAILS: ${{ inputs.details }}
        OLOPROOF_CHECK_NAME: ${{ inputs.check-name }}
        OLOPROOF_COMMENT: ${{ inputs.comment }}
        OLOPROOF_COMMIT_STATUS: ${{ inputs.commit-status }}
        OLOPROOF_APPROVED_BY: ${{ inputs.approved-by }}
        OLOPROOF_APPROVAL_LABEL: ${{ inputs.approval-label }}
        OLOPROOF_RELEASE_BRANCHES: ${{ inputs.release-branches }}
        OLOPROOF_WORKING_DIRECTORY: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/inputs.sh"

    # The steps from here to the decision may fail: the decision then reports why it has no results.
    - name: Fetch the baseline
      id: prepare
      if: inputs.scores == ''
      continue-on-error: true
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        OLOPROOF_STATE_DIRECTORY: ${{ steps.inputs.outputs.state-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/prepare.sh"

    - name: Restore results with the same fingerprint
      if: steps.prepare.outputs.cache-key != ''
      continue-on-error: true
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        key: ${{ steps.prepare.outputs.cache-key }}
        restore-keys: ${{ steps.prepare.outputs.cache-key-prefix }}
        path: ${{ steps.prepare.outputs.results-directory }}

    # `exec` lets the signal of a cancelled job reach the binary, which keeps the finished rounds.
    - name: Evaluate
      id: evaluate
      if: steps.prepare.outputs.cache-key != ''
      continue-on-error: true
      shell: bash
      env:
        OLOPROOF_STATE_DIRECTORY: ${{ steps.inputs.outputs.state-directory }}
      run: exec bash "$GITHUB_ACTION_PATH/action/evaluate.sh"

    - name: Save the results
      if: always() && steps.evaluate.outputs.save-cache == 'true'
      continue-on-error: true
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        key: ${{ steps.prepare.outputs.cache-key }}
        path: ${{ steps.prepare.outputs.results-directory }}

    - name: Upload the baseline
      if: steps.evaluate.outputs.baseline-artifact != ''
      continue-on-error: true
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.evaluate.outputs.baseline-artifact }}
        path: ${{ steps.prepare.outputs.results-directory }}
        if-no-files-found: error
        include-hidden-files: true
        overwrite: true

    - name: Decide
      id: decide
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        OLOPROOF_STATE_DIRECTORY: ${{ steps.inputs.outputs.state-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/decide.sh"

    - name: Upload the HTML report
      id: upload-report
      if: inputs.html-report != 'false' && steps.decide.outputs.report-html != ''
      continue-on-error: true
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        path: ${{ steps.decide.outputs.report-html }}
        archive: false
        if-no-files-found: error

    - name: Publish
      id: publish
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        OLOPROOF_STATE_DIRECTORY: ${{ steps.inputs.outputs.state-directory }}
        OLOPROOF_REPORT_URL: ${{ steps.upload-report.outputs.artifact-url }}
        OLOPROOF_REPORT_MARKDOWN: ${{ steps.decide.outputs.report-markdown }}
      run: bash "$GITHUB_ACTION_PATH/action/publish.sh"

    - name: Pass or fail the job
      shell: bash
      env:
        OLOPROOF_EXIT_CODE: ${{ steps.decide.outputs.exit-code }}
      run: bash "$GITHUB_ACTION_PATH/action/finish.sh"
