package checkpoint

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// Quorum is a metadata log's quorum-state.
type Quorum struct {
	Version *int `json:"data_version"`
	// Voters are those of a static quorum.
	Voters []struct {
		ID int32 `json:"voterId"`
	} `json:"currentVoters"`
}

// ParseQuorum reads quorum-state, of which only the first line counts.
func ParseQuorum(data []byte) (q Quorum, err error) {
	line, _, _ := bytes.Cut(data, []byte("\n"))
	switch {
	case len(data) == 0:
		return q, errors.New("it is empty")
	case json.NewDecoder(bytes.NewReader(line)).Decode(&q) != nil || q.Version == nil:
		return Quorum{}, fmt.Errorf("it holds %.24q, not a whole JSON object with a data_version", line)
	}
	return q, nil
}
