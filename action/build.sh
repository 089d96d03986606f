#!/usr/bin/env bash
# Builds the action's own source into $OLOPROOF_BINARY, unless a working build is there already.
set -euo pipefail
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

# Succeeds if `cargo` exists and its version is at least $1, given as MAJOR.MINOR.
has_toolchain() {
  local major minor
  IFS=' .' read -r _ major minor _ <<<"$(cargo --version 2>/dev/null)"
  [[ $major =~ ^[0-9]+$ && $minor =~ ^[0-9]+$ ]] && ((major * 10000 + minor >= ${1%.*} * 10000 + ${1#*.}))
}

# A build cached on a newer system can need a C library that this one lacks, so it is tested first.
if "$OLOPROOF_BINARY" --version 2>/dev/null; then
  exit 0
fi

# The toolchain file, Cargo settings and flags of the repository under test must not affect the build.
cd "$GITHUB_ACTION_PATH"
unset RUSTFLAGS CARGO_ENCODED_RUSTFLAGS CARGO_BUILD_RUSTFLAGS CARGO_BUILD_TARGET

rust_version=$(sed -n 's/^rust-version = "\([0-9]*\.[0-9]*\).*/\1/p' Cargo.toml)
help="Install Rust $rust_version or later in an earlier step, or set the input binary."
if ! has_toolchain "${rust_version:-1.0}"; then
  command -v rustup >/dev/null ||
    abort_step "No release is pinned for $RUNNER_OS-$RUNNER_ARCH, and the runner has neither Rust $rust_version nor rustup. $help"
  # The variable selects the toolchain for this script only. The runner's default is unchanged.
  export RUSTUP_TOOLCHAIN=$rust_version
  rustup toolchain install "$rust_version" --profile minimal --no-self-update ||
    abort_step "rustup could not install Rust $rust_version; the log has its error. $help"
fi

target_directory=$(mktemp -d "$RUNNER_TEMP/oloproof.XXXXXX")
trap 'rm -rf "$target_directory"' EXIT
cargo build --release --locked --bin oloproof --target-dir "$target_directory" ||
  abort_step "The gate could not be built from source; the log has cargo's error. $help"

# Jobs on one self-hosted machine share the directory, so the file is renamed into place atomically.
mkdir -p "$(dirname "$OLOPROOF_BINARY")"
cp "$target_directory/release/oloproof$(get_executable_suffix)" "$OLOPROOF_BINARY.$$"
mv -f "$OLOPROOF_BINARY.$$" "$OLOPROOF_BINARY"
set_output built true
