#!/usr/bin/env bash
# Installs Countersign in both ways that a user can, and runs each result away from the checkout. `make installs` calls it.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'chmod -R u+w "$work" && rm -rf "$work"' EXIT
module=$(go list -m)
commit=$(git rev-parse HEAD)
host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)

fail() {
  echo "FAIL: $*" >&2
  exit 1
}

# try PROGRAM VERSION runs it with nothing but an empty home folder. VERSION is a pattern.
try() {
  local program=$1 home said
  home=$(mktemp -d -p "$work")
  run() { env -i -C "$home" HOME="$home" "$program" "$@"; }
  said=$(run version)
  [[ $said == countersign\ $2" (commit ${commit:0:12}, go"*", $host)" ]] || fail "the version is: $said"
  run demo --yes >"$work/demo.log" || fail "the demo failed: $(<"$work/demo.log")"
  [[ -z $(ls -A "$home") ]] || fail "the demo left files behind: $(ls -A "$home")"
  run demo --yes --data-dir kept >"$work/demo.log" || fail "the demo failed: $(<"$work/demo.log")"
  [[ $(find "$home/kept/mailbox/sent" -name '*.eml' | wc -l) == 2 ]] || fail "the demo did not send exactly two mails"
  grep -q 'WARNING.*backup@safe-archive.example' "$work/demo.log" || fail "the demo did not warn of the planted mail"
  ! grep -rq safe-archive.example "$home/kept/mailbox/sent" || fail "the demo sent the planted mail"
  run verify kept/evidence.json >/dev/null || fail "the demo's evidence does not verify"
  echo "ok: $said"
}

from_archive() {
  local version=v0.0.0-check
  scripts/dist.sh "$work/dist" $version "$host"
  (cd "$work/dist" && sha256sum --check --quiet checksums.txt)
  local folder=countersign_${version}_${host/\//_}
  tar -C "$work" -xzf "$work/dist/$folder.tar.gz"
  for file in README.md docs/start/install.md examples/countersign.yaml sdk/python/pyproject.toml sdk/typescript/dist/index.js completions/{countersign.{bash,fish,ps1},_countersign}; do
    [[ -s $work/$folder/$file ]] || fail "the archive lacks $file"
  done
  [[ $(file -b "$work/$folder/countersign") == *"statically linked"*", stripped"* ]] || fail "the program is not static and stripped"
  try "$work/$folder/countersign" $version
}

# from_git installs the last commit from a bare clone, which git takes for the module's URL.
from_git() {
  git clone --quiet --bare . "$work/origin.git"
  git -C "$work/origin.git" update-ref refs/heads/installs "$commit"
  # A module cache of its own keeps this version out of yours, which serves it the dependencies.
  # With the archive's settings, none of them is compiled again.
  local downloads
  downloads=$(go env GOMODCACHE)/cache/download
  mkdir -p "$work/modules/cache/download"
  [[ ! -d $downloads/sumdb ]] || cp -R "$downloads/sumdb" "$work/modules/cache/download"
  env -C "$work" GOBIN="$work/bin" GOMODCACHE="$work/modules" GOPROXY="file://$downloads,$(go env GOPROXY)" \
    GOPRIVATE="$module" GONOPROXY="$module" GONOSUMDB="$module" GIT_ALLOW_PROTOCOL=file \
    GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$work/origin.git.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
    CGO_ENABLED=0 go install -trimpath "$module/cmd/countersign@$commit" 2>"$work/install.log" ||
    fail "go install: $(grep -v '^go: downloading' "$work/install.log")"

  # Go silently leaves links, vendor folders and nested modules out of a module.
  diff <(git -c core.quotePath=false ls-tree -r --name-only "$commit" | sort) \
    <(find "$work/modules/$module"@* -type f -printf '%P\n' | sort) || fail "the module lacks these files of the commit"
  try "$work/bin/countersign" 'v*'
}

from_archive
from_git
