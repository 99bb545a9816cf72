package checkpoint

import (
	"fmt"
	"strconv"
)

// EpochFile is the name of a partition's leader-epoch checkpoint.
const EpochFile = "leader-epoch-checkpoint"

// Epoch says at which offset a leader epoch began.
type Epoch struct {
	Epoch       int32 `json:"epoch"`
	StartOffset int64 `json:"start_offset"`
}

// ParseEpochs returns every sound line, and an error if a broker would refuse the file.
func ParseEpochs(data []byte) ([]Epoch, error) { return parseLines(data, parseEpoch) }

func parseEpoch(fields []string) (Epoch, bool) {
	if len(fields) != 2 {
		return Epoch{}, false
	}
	epoch, err1 := strconv.ParseInt(fields[0], 10, 32)
	start, err2 := strconv.ParseInt(fields[1], 10, 64)
	return Epoch{int32(epoch), start}, err1 == nil && err2 == nil && epoch >= 0 && start >= 0
}

// FormatEpochs is the inverse of ParseEpochs.
func FormatEpochs(epochs []Epoch) []byte {
	data := frame(len(epochs))
	for _, e := range epochs {
		data = fmt.Appendf(data, "%d %d\n", e.Epoch, e.StartOffset)
	}
	return data
}

// AssignEpoch adds e as a broker does: entries that it supersedes go.
func AssignEpoch(epochs []Epoch, e Epoch) []Epoch {
	n := len(epochs)
	for n > 0 && (epochs[n-1].Epoch >= e.Epoch || epochs[n-1].StartOffset >= e.StartOffset) {
		n--
	}
	return append(epochs[:n:n], e)
}
