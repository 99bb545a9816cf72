package checkpoint

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// ReadOffsetFile is where Graylog keeps the last offset of GraylogJournal that it has processed.
const ReadOffsetFile = "graylog2-committed-read-offset"

// GraylogJournal is the one partition of Graylog's log directory.
var GraylogJournal = Partition{Topic: "messagejournal"}

// ParseReadOffset reads ReadOffsetFile. An empty one is sound: nothing is processed yet.
func ParseReadOffset(data []byte) (int64, error) {
	if len(data) == 0 {
		return math.MinInt64, nil
	}
	line, _, _ := strings.Cut(string(data), "\n")
	offset, err := strconv.ParseInt(strings.TrimFunc(line, func(r rune) bool { return r <= ' ' }), 10, 64) // as Java trims
	if err != nil {
		return 0, fmt.Errorf("it holds %.24q, not an offset", line)
	}
	return offset, nil
}

// FormatReadOffset gives the bytes that Graylog writes.
func FormatReadOffset(offset int64) []byte { return strconv.AppendInt(nil, offset, 10) }
