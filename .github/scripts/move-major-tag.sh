#!/usr/bin/env bash
# Points the tag v1 at the published release TAG. Running it twice has no further effect.
set -euo pipefail
tag=${1:?usage: move-major-tag.sh TAG}

if [[ $(gh release view "$tag" --json isDraft --jq .isDraft) != false ]]; then
  echo "$tag is not a published release" >&2
  exit 1
fi
git fetch --quiet origin "refs/tags/$tag"
git push --force origin FETCH_HEAD:refs/tags/v1
