#!/usr/bin/env bash
# Times logtool beside cat, dd and Kafka's dump tool, checks the outputs, and
# prints the tables of docs/performance.md. It needs Linux, Java 17, Maven, about
# 10 GiB under $TMPDIR and half an idle hour; the remote rows also need OpenSSH's
# server, rclone and SeaweedFS's weed, and the Parquet row zstd and duckdb. Arguments select
# parts by name; "quick" is the chief ones, which take a few minutes.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
CGO_ENABLED=0 go build -tags urfave_cli_no_docs -o "$work/logtool" . # the tag of scripts/release.sh
CGO_ENABLED=0 go build -o "$work/timed" ./scripts/bench/timed
go run ./scripts/bench "$work" "$@"
