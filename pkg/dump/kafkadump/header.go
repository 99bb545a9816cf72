package kafkadump

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"logtool/pkg/segment/batch"
)

const (
	magicAt      = 16
	minBatchSize = 26 // of any magic
)

// A header is a batch's header as Kafka's file reader takes it: any magic above
// 2 is read as 2, and the fields are read even if the length leaves no room.
type header struct {
	batch.Header
	position int64
	magic    int8 // as stored
	short    bool // the file ends inside the header
	valid    bool // the checksum holds
}

// parse reads the bytes at a position of a log, which reach past the magic.
func (h *header) parse(data []byte, position int64) {
	var head [batch.HeaderSize]byte
	n := copy(head[:], data)
	*h = header{position: position, magic: int8(head[magicAt])}
	head[magicAt] = byte(min(max(h.magic, 0), 2))
	_ = h.Parse(head[:]) // it can only object to the length, and fills every field first
	h.short = h.Magic == 2 && n < len(head)
}

// headerAt reads the header at a position, if a batch starts there and ends by end.
func (f *file) headerAt(position, end int64) (h header, found bool, err error) {
	if position < 0 || end-position <= magicAt+1 {
		return header{}, false, nil
	}
	var head [batch.HeaderSize]byte
	n, err := f.ReadAt(head[:], position)
	if err != nil && !errors.Is(err, io.EOF) {
		return header{}, false, err
	}
	if h.parse(head[:n], position); h.Size < minBatchSize {
		return header{}, false, errorAt(f.path, position, fmt.Errorf("the length field, %d, is too small for a batch", h.Size-12))
	}
	if h.Size > end-position {
		return header{}, false, nil
	}
	return h, true, nil
}

// cutShort is the error of using a header that the file does not hold in full.
func (h *header) cutShort(path string) error {
	if !h.short {
		return nil
	}
	return errorAt(path, h.position, errors.New("the file ends inside the batch's header"))
}

// isEmpty reports whether Kafka would not look past the header for records.
func (h *header) isEmpty() bool { return h.Magic == 2 && h.Count == 0 && h.Size >= batch.HeaderSize }

// decodable returns the batch with a magic that the decoder takes.
func (h *header) decodable(data []byte) []byte {
	if h.magic > 2 && len(data) > magicAt {
		data = slices.Clone(data)
		data[magicAt] = 2
	}
	return data
}

func (h *header) timestampLabel() string {
	switch {
	case h.Magic == 0:
		return " NoTimestampType: "
	case h.Attributes.Has(batch.LogAppendTime):
		return " LogAppendTime: "
	}
	return " CreateTime: "
}

// batchLine prints a header. Kafka prints it in two halves, and can fail between them.
func (d *dumper) batchLine(h *header) error {
	if h.Magic == 2 {
		d.batchFields(h)
	} else {
		d.number("offset: ", h.LastOffset)
	}
	if h.magic < 0 {
		return fmt.Errorf("magic %d is unknown", h.magic)
	}
	if h.Codec() > batch.Zstd {
		return fmt.Errorf("codec %d is unknown", h.Codec())
	}
	d.number(" position: ", h.position)
	d.number(h.timestampLabel(), h.MaxTimestamp)
	d.number(" size: ", h.Size)
	d.number(" magic: ", int64(h.magic))
	d.text(" compresscodec: ")
	d.text(h.Codec().String())
	d.number(" crc: ", int64(h.CRC))
	d.boolean(" isvalid: ", h.valid)
	return nil
}

func (d *dumper) batchFields(h *header) {
	lastSequence := h.BaseSequence
	if lastSequence != -1 {
		lastSequence = addSequence(lastSequence, int32(h.LastOffset-h.BaseOffset))
	}
	d.number("baseOffset: ", h.BaseOffset)
	d.number(" lastOffset: ", h.LastOffset)
	d.number(" count: ", int64(h.Count))
	d.number(" baseSequence: ", int64(h.BaseSequence))
	d.number(" lastSequence: ", int64(lastSequence))
	d.number(" producerId: ", h.ProducerID)
	d.number(" producerEpoch: ", int64(h.ProducerEpoch))
	d.number(" partitionLeaderEpoch: ", int64(h.LeaderEpoch))
	d.boolean(" isTransactional: ", h.Attributes.Has(batch.Transactional))
	d.boolean(" isControl: ", h.Attributes.Has(batch.Control))
	d.optional(" deleteHorizonMs: ", h.BaseTimestamp, h.Attributes.Has(batch.DeleteHorizon))
}
