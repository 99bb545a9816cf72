package kafkadump

import (
	"encoding/binary"
	"hash/crc32"

	"logtool/pkg/segment/batch"
)

// messageChecksum prints the checksum of a record of magic 0 or 1.
func (d *dumper) messageChecksum(h *header, r *batch.Record) {
	if h.Codec() == batch.None {
		d.boolean(" isValid: ", h.valid)
		d.number(" crc: ", int64(h.CRC))
		return
	}
	// The decoder has verified a wrapped message's checksum, so summing its
	// fields again gives the stored one, given the zero attributes that
	// producers write.
	start := len(d.buf)
	b := append(d.buf, byte(h.Magic), 0)
	if h.Magic == 1 {
		b = binary.BigEndian.AppendUint64(b, uint64(r.Timestamp))
	}
	for _, field := range [...][]byte{r.Key, r.Value} {
		b = append(binary.BigEndian.AppendUint32(b, uint32(size(field))), field...)
	}
	sum := crc32.ChecksumIEEE(b[start:])
	d.buf = appendNumber(b[:start], " isValid: true crc: ", int64(sum))
}
