#!/bin/sh
# Have real Kafka brokers write testdata/ again. Needs Go, Java 17 and Maven.
set -eu
cd "$(dirname "$0")/.."
exec go run ./scripts/fixtures testdata
