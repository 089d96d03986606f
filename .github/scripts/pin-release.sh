#!/usr/bin/env bash
# Prints the lines of action/release.txt for the binaries in DIRECTORY, to be served from under URL.
# Each is named oloproof-PLATFORM, as the runner's RUNNER_OS-RUNNER_ARCH spells the platform.
set -euo pipefail
directory=${1:?usage: pin-release.sh DIRECTORY URL}
url=${2:?usage: pin-release.sh DIRECTORY URL}

for binary in "$directory"/oloproof-*; do
  name=$(basename "$binary")
  platform=${name#oloproof-}
  checksum=$(sha256sum <"$binary")
  echo "${platform%.exe} ${checksum:0:64} $url/$name"
done
