package checkpoint

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Quorum is a metadata log's quorum-state.
type Quorum struct {
	Version *int  `json:"data_version"`
	Epoch   int32 `json:"leaderEpoch"`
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

// FormatQuorum gives the state of a node that knows of no leader in the epoch, and
// has not voted in it. A dynamic quorum has no voters here.
func FormatQuorum(epoch int32, voters []int32) []byte {
	if len(voters) == 0 {
		return fmt.Appendf(nil, `{"leaderId":-1,"leaderEpoch":%d,"votedId":-1,"votedDirectoryId":"AAAAAAAAAAAAAAAAAAAAAA","data_version":1}`, epoch)
	}
	var list []string
	for _, id := range voters {
		list = append(list, fmt.Sprintf(`{"voterId":%d}`, id))
	}
	return fmt.Appendf(nil, `{"clusterId":"","leaderId":-1,"leaderEpoch":%d,"votedId":-1,"appliedOffset":0,"currentVoters":[%s],"data_version":0}`, epoch, strings.Join(list, ","))
}
