#!/usr/bin/env bash
# Usage: scripts/fuzz.sh [-n RUNS] [TARGET...]
#
# Fuzzes each target RUNS times, a million by default. TARGET is a name such as FuzzBatch, or
# a directory and a name such as pkg/internal/schema/FuzzDecode; without one, all are run.
# An input that fails is left in the package's testdata/fuzz, where go test runs it again.
# GOMAXPROCS sets the number of workers. The times are processor time, without the build.
set -euo pipefail
cd "$(dirname "$0")/.."

runs=1000000
if [ "${1:-}" = -n ]; then
  runs=${2:-}
  shift 2 || true
fi
[[ $runs =~ ^[1-9][0-9]*$ ]] || { echo "usage: scripts/fuzz.sh [-n RUNS] [TARGET...]" >&2; exit 2; }

all=$(grep -rEo --include='*_test.go' '^func Fuzz\w+' cmd pkg | sed -E 's|[^/]*:func ||' | sort)
targets=()
for name in "${@:-.*}"; do
  found=$(grep -E "(^|/)$name\$" <<<"$all") || { echo "$name is no fuzz target" >&2; exit 2; }
  for target in $found; do targets+=("$target"); done
done

# Every run clears and reads every coverage counter. go test -fuzz would put them in all that
# is linked, which takes far longer than most targets do. So they go in our own packages, or
# in those that a test file names on a line "//fuzz:cover PACKAGE...".
build() {
  local covered package flags=()
  read -ra covered <<<"$(sed -n 's|^//fuzz:cover ||p' "$1"/*_test.go | xargs)"
  for package in "${covered[@]:-logtool/...}"; do flags+=("-gcflags=$package=-d=libfuzzer"); done
  go test -c -vet=off -ldflags=-w "${flags[@]}" -o "$work/test" "./$1"
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
corpus=$(go env GOCACHE)/fuzz/logtool
built='' status=0 TIMEFORMAT='%0U + %0S'
for target in "${targets[@]}"; do
  dir=${target%/*}
  [ "$dir" = "$built" ] || build "$dir"
  built=$dir verdict=ok
  { time (cd "$dir" && GOGC=${GOGC:-800} "$work/test" -test.run '^$' -test.fuzz "^${target##*/}\$" -test.fuzztime "${runs}x" \
    -test.fuzzminimizetime 50x -test.fuzzcachedir "$corpus/$dir" >"$work/log" 2>&1); } 2>"$work/time" || verdict=FAIL
  count=$(sed -nE 's/.* execs: ([0-9]+).*/\1/p' "$work/log" | tail -1)
  printf '%-4s %-52s %9d runs %4d s\n' $verdict "$target" "${count:-0}" $(($(<"$work/time")))
  if [ $verdict = FAIL ]; then
    grep -v '^fuzz: elapsed' "$work/log" >&2
    status=1
  fi
done
exit $status
