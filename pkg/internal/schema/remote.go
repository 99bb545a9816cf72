package schema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Kafka's dump tool does not print remote log metadata as JSON. It builds the
// objects that a broker would, with their checks, and prints those.

// remote has the fields of all four record types.
type remote struct {
	RemoteLogSegmentID struct {
		TopicIDPartition remotePartition
		ID               string
	}
	TopicIDPartition    remotePartition
	SegmentID           string
	SegmentLeaderEpochs []struct{ LeaderEpoch, Offset int64 }
	CustomMetadata      []byte
	TxnIndexEmpty       bool

	StartOffset, EndOffset, MaxTimestampMs, EventTimestampMs int64
	BrokerID, SegmentSizeInBytes                             int32
	RemoteLogSegmentState, RemotePartitionDeleteState        int8
}

type remotePartition struct {
	Name, ID  string
	Partition int32
}

func (p remotePartition) String() string { return fmt.Sprintf("%s:%s-%d", p.ID, p.Name, p.Partition) }

var (
	segmentStates   = []string{"COPY_SEGMENT_STARTED", "COPY_SEGMENT_FINISHED", "DELETE_SEGMENT_STARTED", "DELETE_SEGMENT_FINISHED"}
	partitionStates = []string{"DELETE_PARTITION_MARKED", "DELETE_PARTITION_STARTED", "DELETE_PARTITION_FINISHED"}
)

func (d *decoder) remoteDump(value []byte) {
	if value == nil {
		d.fail(&problem{kafka: `Cannot invoke "java.nio.ByteBuffer.remaining()" because the return value of ` +
			`"org.apache.kafka.common.record.internal.Record.value()" is null`})
		return
	}
	r, id, version := d.frame(Remote, value)
	if d.err != nil {
		return
	}
	start := len(d.out)
	if d.framedMessage(r, id, version); d.err != nil {
		return
	}
	var m remote
	if err := json.Unmarshal(d.out[start:], &m); err != nil {
		d.fail(&problem{kafka: err.Error()})
		return
	}
	text, refusal := m.describe(r.name)
	if refusal != "" {
		d.fail(&problem{kafka: refusal})
	}
	d.out = append(append(d.out[:start], "payload: "...), text...)
}

// describe returns the record's text, or else why Kafka refuses it.
func (m *remote) describe(name string) (text, refusal string) {
	id := fmt.Sprintf("RemoteLogSegmentId{topicIdPartition=%s, id=%s}", m.RemoteLogSegmentID.TopicIDPartition, m.RemoteLogSegmentID.ID)
	state, badState := stateName(segmentStates, m.RemoteLogSegmentState, "state can not be null")
	epochs, badEpochs := m.epochs()
	custom := "Optional.empty"
	if m.CustomMetadata != nil {
		custom = fmt.Sprintf("Optional[CustomMetadata{%d bytes}]", len(m.CustomMetadata))
	}
	tail := fmt.Sprintf("segmentLeaderEpochs={%s}, segmentSizeInBytes=%d, customMetadata=%s, state=%s, txnIdxEmpty=%t}",
		epochs, m.SegmentSizeInBytes, custom, state, m.TxnIndexEmpty)
	event := fmt.Sprintf("eventTimestampMs=%d, brokerId=%d}", m.EventTimestampMs, m.BrokerID)

	switch name {
	case "RemoteLogSegmentMetadataRecord":
		text = fmt.Sprintf("RemoteLogSegmentMetadata{remoteLogSegmentId=%s, startOffset=%d, endOffset=%d, brokerId=%d, "+
			"maxTimestampMs=%d, eventTimestampMs=%d, %s", id, m.StartOffset, m.EndOffset, m.BrokerID, m.MaxTimestampMs, m.EventTimestampMs, tail)
		return text, cmp.Or(m.badOffsets(), badEpochs, badState)
	case "RemoteLogSegmentMetadataUpdateRecord":
		return fmt.Sprintf("RemoteLogSegmentMetadataUpdate{remoteLogSegmentId=%s, customMetadata=%s, state=%s, %s", id, custom, state, event), badState
	case "RemotePartitionDeleteMetadataRecord":
		state, badState = stateName(partitionStates, m.RemotePartitionDeleteState, "null")
		return fmt.Sprintf("RemotePartitionDeleteMetadata{topicPartition=%s, state=%s, %s", m.TopicIDPartition, state, event), badState
	}
	text = fmt.Sprintf("RemoteLogSegmentMetadataSnapshot{segmentId=%s, startOffset=%d, endOffset=%d, maxTimestampMs=%d, %s",
		m.SegmentID, m.StartOffset, m.EndOffset, m.MaxTimestampMs, tail)
	return text, cmp.Or(badState, badEpochs)
}

func stateName(names []string, state int8, ifUnknown string) (name, refusal string) {
	if state < 0 || int(state) >= len(names) {
		return "", ifUnknown
	}
	return names[state], ""
}

func (m *remote) epochs() (text, refusal string) {
	offsets := map[int64]int64{}
	for _, e := range m.SegmentLeaderEpochs {
		offsets[e.LeaderEpoch] = e.Offset
	}
	if len(offsets) == 0 {
		return "", "segmentLeaderEpochs can not be null or empty"
	}
	var pairs []string
	for _, epoch := range slices.Sorted(maps.Keys(offsets)) {
		pairs = append(pairs, fmt.Sprintf("%d=%d", epoch, offsets[epoch]))
	}
	return strings.Join(pairs, ", "), ""
}

func (m *remote) badOffsets() string {
	switch {
	case m.StartOffset < 0:
		return fmt.Sprintf("Unexpected start offset = %d. StartOffset for a remote segment cannot be negative", m.StartOffset)
	case m.EndOffset < m.StartOffset:
		return fmt.Sprintf("Unexpected end offset = %d. EndOffset for a remote segment cannot be less than startOffset = %d",
			m.EndOffset, m.StartOffset)
	}
	return ""
}
