package batch

import "hash/crc32"

const (
	crcAt      = 17
	producerAt = 43
)

var zeros [4096]byte

// SetProducer sets the producer id of an encoded batch of magic 2, of which data
// need hold only the header. The checksum holds afterwards if, and only if, it
// did before: it is linear, so the change follows from the two ids and the length.
func SetProducer(data []byte, id int64) {
	field := data[producerAt : producerAt+8]
	be.PutUint64(field, be.Uint64(field)^uint64(id))
	change := crc32.Update(^uint32(0), castagnoli, field)
	for left := framingSize + int(be.Uint32(data[8:])) - producerAt - len(field); left > 0; left -= len(zeros) {
		change = crc32.Update(change, castagnoli, zeros[:min(left, len(zeros))])
	}
	be.PutUint32(data[crcAt:], be.Uint32(data[crcAt:])^^change)
	be.PutUint64(field, uint64(id))
}
