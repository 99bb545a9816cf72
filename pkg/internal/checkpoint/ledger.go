package checkpoint

import (
	"fmt"
	"strconv"
)

// LedgerFile is where logtool notes, in a partition's state directory, what has
// been decided about its offsets.
const LedgerFile = "lost"

// What was decided.
const (
	Gap     = "gap"  // they are gone, and that is accepted
	Tail    = "tail" // they were lost from the log's end, and may since have been issued again
	Vouched = "kept" // their batches were in doubt, and are the log's
)

// Range is offsets, both ends included.
type Range struct{ First, Last int64 }

// Decision is a line of the ledger.
type Decision struct {
	Kind string
	Range
}

// ParseLedger returns every sound line, and an error if there are others.
func ParseLedger(data []byte) ([]Decision, error) {
	return parseLines(data, func(fields []string) (Decision, bool) {
		if len(fields) != 3 {
			return Decision{}, false
		}
		first, err1 := strconv.ParseInt(fields[1], 10, 64)
		last, err2 := strconv.ParseInt(fields[2], 10, 64)
		return Decision{fields[0], Range{first, last}}, err1 == nil && err2 == nil
	})
}

// FormatLedger is the inverse of ParseLedger.
func FormatLedger(decisions []Decision) []byte {
	data := frame(len(decisions))
	for _, d := range decisions {
		data = fmt.Appendf(data, "%s %d %d\n", d.Kind, d.First, d.Last)
	}
	return data
}

// Decided lists the ranges of one kind.
func Decided(decisions []Decision, kind string) (ranges []Range) {
	for _, d := range decisions {
		if d.Kind == kind {
			ranges = append(ranges, d.Range)
		}
	}
	return ranges
}
