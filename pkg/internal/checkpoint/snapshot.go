package checkpoint

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// A producer snapshot is a version (2), the CRC-32C of the rest (4), a count
// (4) and that many producers.
const (
	snapshotHeader = 10
	producerSize   = 46
)

// Producer is a producer's state at the offset that names a snapshot.
type Producer struct {
	ID               int64 `json:"producer_id"`
	Epoch            int16 `json:"producer_epoch"`
	LastSequence     int32 `json:"last_sequence"`
	LastOffset       int64 `json:"last_offset"`
	OffsetDelta      int32 `json:"offset_delta"`
	Timestamp        int64 `json:"timestamp"`
	CoordinatorEpoch int32 `json:"coordinator_epoch"`
	TransactionStart int64 `json:"transaction_first_offset"` // −1 when none is open
}

// ParseSnapshot reads a producer snapshot.
func ParseSnapshot(data []byte) ([]Producer, error) {
	be := binary.BigEndian
	if len(data) < snapshotHeader {
		return nil, fmt.Errorf("it is cut short at %d bytes", len(data))
	}
	if version := int16(be.Uint16(data)); version != 1 {
		return nil, fmt.Errorf("its version is %d, not 1", version)
	}
	count := int64(int32(be.Uint32(data[6:])))
	if count < 0 || count*producerSize > int64(len(data)-snapshotHeader) {
		return nil, fmt.Errorf("it counts %d producers in %d bytes", count, len(data))
	}
	if crc32.Checksum(data[6:], crc32.MakeTable(crc32.Castagnoli)) != be.Uint32(data[2:]) {
		return nil, errors.New("its checksum does not match")
	}
	producers := make([]Producer, count)
	_, err := binary.Decode(data[snapshotHeader:], be, producers)
	return producers, err
}
