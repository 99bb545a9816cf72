#!/usr/bin/env bash
# Fails if an exported package no longer offers all that the release did.
#
#   scripts/apidiff.sh                     check this checkout
#   scripts/apidiff.sh --record CHECKOUT   write the baseline from a checkout of the release
set -euo pipefail
cd "$(dirname "$0")/.."

version=v0.0.0-20261211212107-2c960c75c82f
packages=(cmd pkg/dump pkg/dump/kafkadump pkg/partition pkg/recover pkg/segment pkg/segment/batch pkg/segment/index)
baseline=$PWD/testdata/release/api

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
GOBIN=$work go install "golang.org/x/exp/cmd/apidiff@$version"

status=0
for package in "${packages[@]}"; do
  file=$baseline/${package//\//-}.gz
  if [ "${1:-}" = --record ]; then
    (cd "$2" && GOFLAGS=-trimpath "$work/apidiff" -w "$work/api" "logtool/$package")
    gzip -9n <"$work/api" >"$file"
    continue
  fi
  gzip -dc "$file" >"$work/api"
  changes=$("$work/apidiff" -incompatible "$work/api" "logtool/$package") # which exits 0 whatever it finds
  if [ -n "$changes" ]; then
    printf '%s breaks the released API:\n%s\n' "$package" "$changes" >&2
    status=1
  fi
done
exit $status
