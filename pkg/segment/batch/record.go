package batch

import "slices"

// Record is one record. A nil key or value is Kafka's null, unlike an empty one.
type Record struct {
	Offset    int64
	Timestamp int64 // milliseconds since the epoch, or −1
	Key       []byte
	Value     []byte
	Headers   []RecordHeader
}

// RecordHeader is a header of a record. Its value may be null; its key may not.
type RecordHeader struct {
	Key   []byte
	Value []byte
}

// Clone returns a copy that shares no memory with r.
func (r *Record) Clone() Record {
	c := Record{Offset: r.Offset, Timestamp: r.Timestamp, Key: slices.Clone(r.Key), Value: slices.Clone(r.Value)}
	for _, h := range r.Headers {
		c.Headers = append(c.Headers, RecordHeader{slices.Clone(h.Key), slices.Clone(h.Value)})
	}
	return c
}

// ControlType says what a record of a control batch means.
type ControlType int16

// The control records that end a transaction.
const (
	Abort  ControlType = 0
	Commit ControlType = 1
)

// ControlType reads the key of a record of a control batch; −1 if it is too short.
func (r *Record) ControlType() ControlType {
	if len(r.Key) < 4 {
		return -1
	}
	return ControlType(be.Uint16(r.Key[2:]))
}

// String is Kafka's name for the type.
func (t ControlType) String() string {
	names := [...]string{"ABORT", "COMMIT", "LEADER_CHANGE", "SNAPSHOT_HEADER", "SNAPSHOT_FOOTER", "KRAFT_VERSION", "KRAFT_VOTERS"}
	if t < 0 || int(t) >= len(names) {
		return "UNKNOWN"
	}
	return names[t]
}

// Batch is a decoded batch.
type Batch struct {
	Header
	Records []Record
}

// New returns a batch with no producer that numbers records from baseOffset.
func New(baseOffset int64, codec Codec, records ...Record) Batch {
	b := Batch{Header: Plain(codec), Records: slices.Clone(records)}
	b.BaseOffset, b.LastOffset = baseOffset, baseOffset+int64(len(records))-1
	for i := range b.Records {
		b.Records[i].Offset = baseOffset + int64(i)
	}
	return b
}

// Plain is the header of a batch with no producer, at offset 0 and epoch 0.
func Plain(codec Codec) Header {
	return Header{Magic: 2, Attributes: Attributes(codec), MaxTimestamp: -1, BaseTimestamp: -1, ProducerID: -1, ProducerEpoch: -1, BaseSequence: -1}
}
