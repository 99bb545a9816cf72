package kafkadump

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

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

func (h *header) appendTimestampLabel(dst []byte) []byte {
	switch {
	case h.Magic == 0:
		return append(dst, " NoTimestampType: "...)
	case h.Attributes.Has(batch.LogAppendTime):
		return append(dst, " LogAppendTime: "...)
	}
	return append(dst, " CreateTime: "...)
}

// batchLine prints a header. Kafka prints it in two halves, and can fail between them.
func (p *printer) batchLine(h *header) error {
	if h.Magic == 2 {
		p.batchFields(h)
	} else {
		p.number("offset: ", h.LastOffset)
	}
	if h.magic < 0 {
		return fmt.Errorf("magic %d is unknown", h.magic)
	}
	if h.Codec() > batch.Zstd {
		return fmt.Errorf("codec %d is unknown", h.Codec())
	}
	p.number(" position: ", h.position)
	p.buf = strconv.AppendInt(h.appendTimestampLabel(p.buf), h.MaxTimestamp, 10)
	p.number(" size: ", h.Size)
	p.number(" magic: ", int64(h.magic))
	p.text(" compresscodec: ")
	p.text(h.Codec().String())
	p.number(" crc: ", int64(h.CRC))
	p.boolean(" isvalid: ", h.valid)
	return nil
}

func (p *printer) batchFields(h *header) {
	lastSequence := h.BaseSequence
	if lastSequence != -1 {
		lastSequence = addSequence(lastSequence, int32(h.LastOffset-h.BaseOffset))
	}
	p.number("baseOffset: ", h.BaseOffset)
	p.number(" lastOffset: ", h.LastOffset)
	p.number(" count: ", int64(h.Count))
	p.number(" baseSequence: ", int64(h.BaseSequence))
	p.number(" lastSequence: ", int64(lastSequence))
	p.number(" producerId: ", h.ProducerID)
	p.number(" producerEpoch: ", int64(h.ProducerEpoch))
	p.number(" partitionLeaderEpoch: ", int64(h.LeaderEpoch))
	p.boolean(" isTransactional: ", h.Attributes.Has(batch.Transactional))
	p.boolean(" isControl: ", h.Attributes.Has(batch.Control))
	p.optional(" deleteHorizonMs: ", h.BaseTimestamp, h.Attributes.Has(batch.DeleteHorizon))
}
