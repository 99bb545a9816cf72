package checkpoint

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The four offset checkpoints of a log directory.
const (
	RecoveryPoint = "recovery-point-offset-checkpoint"
	HighWaterMark = "replication-offset-checkpoint"
	LogStart      = "log-start-offset-checkpoint"
	Cleaner       = "cleaner-offset-checkpoint"
)

// OffsetFiles lists them.
var OffsetFiles = []string{RecoveryPoint, HighWaterMark, LogStart, Cleaner}

// Partition names a partition of a topic.
type Partition struct {
	Topic  string `json:"topic"`
	Number int32  `json:"partition"`
}

// Offset is a line of an offset checkpoint.
type Offset struct {
	Partition
	Offset int64 `json:"offset"`
}

// TopicName matches the names that Kafka allows.
var TopicName = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

// ParseOffsets returns every sound line, and an error if a broker would refuse the file.
func ParseOffsets(data []byte) ([]Offset, error) { return parseLines(data, parseOffset) }

func parseOffset(fields []string) (Offset, bool) {
	if len(fields) != 3 || !TopicName.MatchString(fields[0]) {
		return Offset{}, false
	}
	number, err1 := strconv.ParseInt(fields[1], 10, 32)
	offset, err2 := strconv.ParseInt(fields[2], 10, 64)
	return Offset{Partition{fields[0], int32(number)}, offset}, err1 == nil && err2 == nil
}

// FormatOffsets is the inverse of ParseOffsets.
func FormatOffsets(lines []Offset) []byte {
	data := frame(len(lines))
	for _, l := range lines {
		data = fmt.Appendf(data, "%s %d %d\n", l.Topic, l.Number, l.Offset)
	}
	return data
}

// SetOffset changes the numbers on some partitions' lines, if they have any, and
// keeps every other byte.
func SetOffset(data []byte, to ...Offset) []byte { return setOffsets(data, to, false) }

// SetOffsetPadded also fills up a shorter number with leading zeros, which a
// broker reads, so that no other byte moves.
func SetOffsetPadded(data []byte, to ...Offset) []byte { return setOffsets(data, to, true) }

func setOffsets(data []byte, to []Offset, padded bool) []byte {
	offsets := make(map[Partition]int64, len(to))
	for _, line := range to {
		offsets[line.Partition] = line.Offset
	}
	lines := slices.Collect(bytes.Lines(data))
	for n, raw := range slices.Backward(lines) { // of two lines for one partition, a broker takes the later
		fields := strings.Fields(string(raw))
		line, sound := parseOffset(fields)
		if offset, set := offsets[line.Partition]; sound && set {
			at, width := bytes.LastIndex(raw, []byte(fields[2])), 0
			if padded {
				width = len(fields[2])
			}
			lines[n] = fmt.Appendf(nil, "%s%0*d%s", raw[:at], width, offset, raw[at+len(fields[2]):])
			delete(offsets, line.Partition)
		}
	}
	return slices.Concat(lines...)
}
