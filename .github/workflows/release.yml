# Releases the version in Cargo.toml. docs/releasing.md describes the steps.
name: Release

on: workflow_dispatch

permissions: {}

concurrency:
  group: release

defaults:
  run:
    shell: bash

jobs:
  build:
    name: Build ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    permissions:
      contents: read
    strategy:
      matrix:
        include:
          - { platform: Linux-X64, runner: ubuntu-24.04 }
          - { platform: Linux-ARM64, runner: ubuntu-24.04-arm }
          - { platform: macOS-X64, runner: macos-15-intel }
          - { platform: macOS-ARM64, runner: macos-15 }
          - { platform: Windows-X64, runner: windows-2025 }
    env:
      PLATFORM: ${{ matrix.platform }}
      RUSTUP_TOOLCHAIN: 1.100.1
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - name: Build
        id: build
        run: |
          mkdir dist
          case $RUNNER_OS in
            Linux)
              binary=$(bash .github/scripts/build-static.sh)
              cp "$binary" "dist/oloproof-$PLATFORM" ;;
            macOS)
              cargo build --profile dist --locked --bin oloproof
              cp target/dist/oloproof "dist/oloproof-$PLATFORM" ;;
            Windows)
              RUSTFLAGS="-C target-feature=+crt-static" cargo build --profile dist --locked --bin oloproof
              cp target/dist/oloproof.exe "dist/oloproof-$PLATFORM.exe" ;;
          esac
          echo "binary=$(echo dist/oloproof-*)" >>"$GITHUB_OUTPUT"
      - name: Write a run that must be blocked
        run: |
          printf 'case_id,criterion,passed\na,safe,true\nb,safe,false\n' >"$RUNNER_TEMP/scores.csv"
          printf 'version: 1\nmetrics: {safe: {deterministic: true}}\nrules: [{id: safe, metric: safe, max_failures: 0}]\n' >"$RUNNER_TEMP/release.yaml"
      - name: Run the action on it
        id: gate
        continue-on-error: true
        uses: ./ # zizmor: ignore[self-repository] actionlint does not parse `$/`
        with:
          binary: ${{ steps.build.outputs.binary }}
          scores: ${{ runner.temp }}/scores.csv
          policy: ${{ runner.temp }}/release.yaml
          html-report: false
      - name: Check that it was blocked
        env:
          RESULT: ${{ steps.gate.outcome }} ${{ steps.gate.outputs.exit-code }}
        run: test "$RESULT" = "failure 1"
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: oloproof-${{ matrix.platform }}
          path: dist/
          if-no-files-found: error

  # A separate job, so that no build script of a dependency runs with the signing permission.
  attest:
    name: Attest
    needs: build
    if: github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      attestations: write # to store the attestation
      contents: read
      id-token: write # to obtain the signing certificate
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: oloproof-*
          path: dist
          merge-multiple: true
      - uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-path: dist/oloproof-*

  publish:
    name: Publish
    needs: attest
    environment: release
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write # to push the tags and create the release
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: oloproof-*
          path: dist
          merge-multiple: true
      # GITHUB_TOKEN cannot have the `workflows` permission, without which GitHub can refuse a tag.
      - name: Create a token for the release app, if one is configured
        id: app
        if: vars.RELEASE_APP_ID != ''
        uses: actions/create-github-app-token@64ab729a6294000f5aa4a4bc0b73d1f32bc45510 # v3.3.0
        with:
          app-id: ${{ vars.RELEASE_APP_ID }}
          private-key: ${{ secrets.RELEASE_APP_PRIVATE_KEY }}
          permission-contents: write
          permission-workflows: write
      - name: Pin the checksums, release, and move v1
        env:
          GH_TOKEN: ${{ steps.app.outputs.token || github.token }}
        run: |
          gh auth setup-git
          bash .github/scripts/publish-release.sh dist
