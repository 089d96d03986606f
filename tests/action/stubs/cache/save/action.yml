name: Save
description: Stands in for actions/cache/save. Like it, this fails for a key that exists.
inputs:
  key: { description: The key. }
  path: { description: One file or directory. }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        KEY: ${{ inputs.key }}
        SOURCE: ${{ inputs.path }}
      run: |
        [[ ${#KEY} -le 512 && $KEY != *,* ]]
        mkdir "$STUB_CACHE/$KEY"
        cp -R "$SOURCE" "$STUB_CACHE/$KEY/content"
