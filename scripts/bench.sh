#!/usr/bin/env bash
# Times logtool beside cat, dd and Kafka's dump tool, checks the outputs, and
# prints the tables of docs/performance.md. It needs Linux, Java 17, Maven, about
# 10 GiB under $TMPDIR and twenty idle minutes; the remote rows also need OpenSSH's
# server, rclone and SeaweedFS's weed, and the Parquet row zstd and duckdb. Arguments select
# parts by name; "quick" is the chief ones, which take a few minutes.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
CGO_ENABLED=0 go build -o "$work/logtool" .
CGO_ENABLED=0 go build -o "$work/timed" ./scripts/bench/timed
go run ./scripts/bench "$work" "$@"
if (($# == 0)); then
  go test ./pkg/partition -run '^$' -bench '^BenchmarkAppend$' -benchtime 200000x -count 3
  go test ./pkg/partition -run '^$' -bench 'AppendBatch$' -benchtime 2000x -count 3
  go test ./pkg/partition -run '^$' -bench 'SyncEveryAppend|Read' -count 3
  for alone in IdlePartitions Compact; do # each reports the peak of its process
    go test ./pkg/partition -run '^$' -bench "$alone" -benchtime 1x
  done
fi
