name: Download
description: Stands in for actions/download-artifact, and always merges the artifacts that match.
inputs:
  name: { description: One name. }
  pattern: { description: A glob of names. }
  path: { description: The target directory. }
  merge-multiple: { description: Ignored. }
  run-id: { description: Ignored. }
  github-token: { description: Ignored. }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        PATTERN: ${{ inputs.pattern || inputs.name }}
        TARGET: ${{ inputs.path }}
      run: |
        mkdir -p "$TARGET"
        for artifact in "$STUB_ARTIFACTS"/$PATTERN; do cp -R "$artifact/." "$TARGET"; done
