#!/usr/bin/env bash
# Sets the output `binary` to the input, else to the pinned release, else to the path for a build.
# In the last case it also sets `build-key`.
set -euo pipefail
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

use_input() {
  local path
  path=$(type -P -- "$1") && [[ -x $path && $path != *$'\n'* ]] ||
    abort_step "The input binary is '$1', which is not an executable file. A downloaded artifact needs chmod +x."
  set_output binary "$path"
}

# A pinned release that cannot be downloaded is an error: there is no fallback to a build.
use_release() {
  local expected=$1 url=$2 binary actual
  binary="$(mktemp -d "$RUNNER_TEMP/oloproof.XXXXXX")/oloproof$(get_executable_suffix)"
  curl --fail --silent --show-error --location --retry 2 --connect-timeout 20 --max-time 120 --output "$binary" "$url" ||
    abort_step "Could not download $url. Re-run the job, or install oloproof yourself and set the input binary."
  actual=$(compute_sha256 <"$binary")
  if [[ $actual != "$expected" ]]; then
    rm -f "$binary"
    abort_step "$url has the SHA-256 $actual, but this action pins $expected. It was not run. Check for a proxy that rewrites downloads."
  fi
  chmod +x "$binary"
  set_output binary "$binary"
}

# The key is a digest of every build input, since a ref such as `main` names different code over time.
use_source() {
  local digest
  digest=$(
    cd "$GITHUB_ACTION_PATH"
    for path in Cargo.toml Cargo.lock build.rs src templates examples; do
      if [[ -e $path ]]; then find "$path" -type f; fi
    done | LC_ALL=C sort | while IFS= read -r file; do
      printf '%s\n' "$file"
      cat "$file"
    done | compute_sha256
  )
  set_output build-key "oloproof-$platform-$digest"
  set_output binary "${RUNNER_TOOL_CACHE:-$RUNNER_TEMP}/oloproof/$platform-$digest/oloproof$(get_executable_suffix)"
}

platform="$RUNNER_OS-$RUNNER_ARCH"
pin=$(tr -d '\r' <"$GITHUB_ACTION_PATH/action/release.txt" | awk -v platform="$platform" '$1 == platform')

if [[ -n $OLOPROOF_BINARY ]]; then
  use_input "$OLOPROOF_BINARY"
elif [[ -n $pin ]]; then
  read -r _ checksum url <<<"$pin"
  use_release "$checksum" "$url"
else
  use_source
fi
