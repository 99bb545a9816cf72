// Package checkpoint holds the formats of the small files beside the logs: the
// offset and leader-epoch checkpoints, partition.metadata and producer snapshots.
package checkpoint

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

// parseLines reads the frame that text checkpoints share: the version 0, a
// count, and that many lines. It hands every line to entry even after an error,
// so that a repair can keep the sound ones, and returns the first error.
func parseLines(data []byte, entry func(fields []string) bool) (first error) {
	fail := func(format string, args ...any) {
		if first == nil {
			first = fmt.Errorf(format, args...)
		}
	}
	line, found, count := 0, 0, 0
	for raw := range bytes.Lines(data) {
		line++
		text := strings.TrimRight(string(raw), "\r\n")
		switch n, err := strconv.Atoi(text); {
		case line == 1 && (err != nil || n != 0):
			fail("line 1 is %.24q, not the version 0", text)
		case line == 2 && (err != nil || n < 0):
			fail("line 2 is %.24q, not a count", text)
		case line <= 2:
			count = n
			continue
		}
		if entry(strings.Fields(text)) {
			found++
		} else {
			fail("line %d is not an entry: %.40q", line, text)
		}
	}
	if found != count {
		fail("it counts %d entries and holds %d", count, found)
	}
	return first
}

func frame(count int) []byte { return fmt.Appendf(nil, "0\n%d\n", count) }
