name: Set up Node.js
description: Stands in for actions/setup-node, and checks that the installed version is the requested one.
inputs:
  node-version: { description: The major version. }
  package-manager-cache: { description: Ignored. }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        VERSION: ${{ inputs.node-version }}
      run: '[[ $(node --version) == "v$VERSION".* ]]'
