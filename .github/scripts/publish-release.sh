#!/usr/bin/env bash
# Releases the binaries in DIRECTORY as the version in Cargo.toml, from the commit that is checked out.
# It can be run again after a failure: it skips each finished step and never moves a version tag.
set -euo pipefail
directory=${1:?usage: publish-release.sh DIRECTORY}
tag="v$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)"

# The pins are in a commit that only the tags reach, so a branch always builds its own source.
git switch --quiet --detach
bash "$(dirname "$0")/pin-release.sh" "$directory" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$tag" >>action/release.txt
git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
  commit --quiet --message "Pin the binaries of $tag" action/release.txt

existing_tag=$(git ls-remote origin "refs/tags/$tag")
if [[ -z $existing_tag ]]; then
  git push origin "HEAD:refs/tags/$tag"
else
  # An equal tree means the same source and the same binaries, so this run continues an earlier one.
  git fetch --quiet origin "refs/tags/$tag"
  if ! git diff --quiet HEAD FETCH_HEAD; then
    echo "$tag already exists with other source or binaries: raise the version in Cargo.toml" >&2
    exit 1
  fi
fi

# `gh release create` publishes only after its uploads, so an interrupted one leaves at most a draft.
case $(gh release view "$tag" --json isDraft --jq .isDraft 2>/dev/null || true) in
  false) ;;
  true)
    gh release upload "$tag" "$directory"/oloproof-* --clobber
    gh release edit "$tag" --draft=false
    ;;
  *) gh release create "$tag" "$directory"/oloproof-* --verify-tag --title "$tag" --generate-notes ;;
esac

# Last, so that v1 never pins a file that is not published.
bash "$(dirname "$0")/move-major-tag.sh" "$tag"
