name: Upload
description: Stands in for actions/upload-artifact, with one directory under $STUB_ARTIFACTS for each name.
inputs:
  name: { description: The name., default: artifact }
  path: { description: One file or directory. }
  archive: { description: "With false, the file's name is the artifact's.", default: "true" }
  overwrite: { description: Whether to replace an artifact of that name., default: "false" }
  if-no-files-found: { description: Ignored. }
  include-hidden-files: { description: Ignored. }
outputs:
  artifact-url:
    description: A URL that ends with the name.
    value: ${{ steps.copy.outputs.url }}
runs:
  using: composite
  steps:
    - id: copy
      shell: bash
      env:
        NAME: ${{ inputs.name }}
        SOURCE: ${{ inputs.path }}
        ARCHIVE: ${{ inputs.archive }}
        OVERWRITE: ${{ inputs.overwrite }}
      run: |
        if [[ $ARCHIVE == false ]]; then NAME=$(basename "$SOURCE"); fi
        [[ $NAME != *[\":\<\>\|*?\\/]* ]]
        if [[ $OVERWRITE == true ]]; then rm -rf "${STUB_ARTIFACTS:?}/$NAME"; fi
        mkdir "$STUB_ARTIFACTS/$NAME"
        if [[ -d $SOURCE ]]; then SOURCE=$SOURCE/.; fi
        cp -R "$SOURCE" "$STUB_ARTIFACTS/$NAME"
        echo "url=https://github.example/artifacts/$NAME" >>"$GITHUB_OUTPUT"
