#!/usr/bin/env bash
# Builds the Linux binary that a release ships, checks that it is static, and prints its path.
set -euo pipefail
cd "$(dirname "$0")/../.."

# An explicit target keeps the flag away from build scripts and macros, which cannot be static.
target="$(uname -m)-unknown-linux-gnu"
RUSTFLAGS="-C target-feature=+crt-static" cargo build --profile dist --locked --bin oloproof --target "$target"
binary=$(realpath "${CARGO_TARGET_DIR:-target}/$target/dist/oloproof")

headers=$(readelf --program-headers --dynamic "$binary")
if grep -E 'INTERP|\(NEEDED\)' <<<"$headers" >&2; then
  echo "$binary is not statically linked" >&2
  exit 1
fi
echo "$("$binary" --version): static, $(stat --format=%s "$binary") bytes" >&2
echo "$binary"
