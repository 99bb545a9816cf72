package checkpoint

import (
	"bytes"
	"fmt"
	"regexp"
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

// SetOffset changes the number on a partition's line, if it has one, and keeps
// every other byte.
func SetOffset(data []byte, to Offset) []byte {
	var out []byte
	for raw := range bytes.Lines(data) {
		fields := strings.Fields(string(raw))
		if line, ok := parseOffset(fields); ok && line.Partition == to.Partition {
			at := bytes.LastIndex(raw, []byte(fields[2]))
			out = strconv.AppendInt(append(out, raw[:at]...), to.Offset, 10)
			raw = raw[at+len(fields[2]):]
		}
		out = append(out, raw...)
	}
	return out
}
