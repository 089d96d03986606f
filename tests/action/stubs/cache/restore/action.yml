name: Restore
description: Stands in for actions/cache/restore, with one directory under $STUB_CACHE for each key.
inputs:
  key: { description: The exact key. }
  restore-keys: { description: One prefix. The newest entry with it is restored. }
  path: { description: One file or directory. }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        KEY: ${{ inputs.key }}
        PREFIX: ${{ inputs.restore-keys }}
        TARGET: ${{ inputs.path }}
      run: |
        entry=$STUB_CACHE/$KEY
        if [[ ! -d $entry && -n $PREFIX ]]; then entry=$(ls -dt "$STUB_CACHE/$PREFIX"* 2>/dev/null | head -n 1 || true); fi
        if [[ -d $entry ]]; then
          mkdir -p "$(dirname "$TARGET")"
          cp -R "$entry/content" "$TARGET"
        fi
