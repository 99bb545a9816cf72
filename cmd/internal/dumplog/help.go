package dumplog

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const helpHead = `Print files as Kafka's kafka-dump-log.sh does, byte for byte, without a JVM.

Usage:
  logtool kafka-dump-log --files FILE[,FILE...] [flags]

A file's suffix tells its kind: .log, .checkpoint (a KRaft snapshot), .index,
.timeindex, .txnindex or .snapshot (producer state).

Examples:
  # every record of a segment
  logtool kafka-dump-log --files orders-0/00000000000000000000.log --print-data-log

  # what consumer groups committed
  logtool kafka-dump-log --offsets-decoder --files __consumer_offsets-7/00000000000000000000.log

  # every offset index of a partition, held against its log
  logtool kafka-dump-log --verify-index-only --files "$(printf '%s,' orders-0/*.index)"

Flags:
`

const helpTail = `
The exit status is that of Kafka's tool: 0 even after a bad checksum or a torn
tail, and 1 where it fails. To judge a log, use logtool verify. The status is 2
for a failed write, a FIFO or device, a batch past 256 MiB or another class.
`

func help() string {
	text := []byte(helpHead)
	for _, f := range flags {
		text = fmt.Appendf(text, "  --%-28s %s\n", f.name+" "+f.argument, f.usage)
	}
	return string(text) + "\nClasses:\n  " + strings.Join(slices.Sorted(maps.Keys(classes)), "\n  ") + "\n" + helpTail
}
