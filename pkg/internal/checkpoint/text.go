// Package checkpoint holds the formats of the small files beside the logs: the
// offset and leader-epoch checkpoints, partition.metadata and producer snapshots.
package checkpoint

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// parseLines reads the frame that text checkpoints share: the version 0, a
// count, and that many lines. It returns the sound entries even after an error,
// so that a repair can keep them, and the first error.
func parseLines[T any](data []byte, parse func(fields []string) (T, bool)) (entries []T, first error) {
	fail := func(format string, args ...any) {
		if first == nil {
			first = fmt.Errorf(format, args...)
		}
	}
	line, count, unended := 0, 0, false
	for raw := range bytes.Lines(data) {
		line++
		text := strings.TrimSuffix(strings.TrimSuffix(string(raw), "\n"), "\r")
		switch n, err := strconv.Atoi(text); {
		case line == 1 && (err != nil || n != 0):
			fail("line 1 is %.24q, not the version 0", text)
		case line == 2 && (err != nil || n < 0):
			fail("line 2 is %.24q, not a count", text)
		case line <= 2:
			count = n
			continue
		}
		entry, ok := parse(strings.Fields(text))
		if ok {
			entries, unended = append(entries, entry), raw[len(raw)-1] != '\n'
		}
		if !ok || !brokerSplits(text) {
			fail("line %d is not an entry: %.40q", line, text)
		}
	}
	if len(entries) != count {
		fail("it counts %d entries and holds %d", count, len(entries))
	}
	if first != nil && unended {
		entries = entries[:len(entries)-1] // in a file that was cut, the last number may have lost digits
	}
	return entries, first
}

// brokerSplits reports whether a broker finds the same fields in a line as
// strings.Fields. To it an indent is an empty field, and only ASCII has spaces.
func brokerSplits(line string) bool {
	return strings.TrimLeft(line, " \t\v\f") == line && !strings.ContainsFunc(line, func(r rune) bool { return r == '\r' || r > unicode.MaxASCII })
}

func frame(count int) []byte { return fmt.Appendf(nil, "0\n%d\n", count) }
