//go:build linux || darwin

package process

import (
	"bytes"
	encoding "encoding/binary"
	"hash/crc32"
	"math"
	"slices"

	"logtool/pkg/segment/batch"
)

const stamp = 1_767_225_600_000

var be = encoding.BigEndian

func oneRecord(offset int64, codec batch.Codec, value []byte) []byte {
	b := batch.New(offset, codec, batch.Record{Timestamp: stamp, Value: value})
	data, err := b.Encode(nil)
	if err != nil {
		panic(err)
	}
	return data
}

// batchOf is a batch with a good checksum around any body.
func batchOf(codec batch.Codec, count uint32, body []byte) []byte {
	data := append(oneRecord(0, codec, nil)[:batch.HeaderSize], body...)
	be.PutUint32(data[8:], uint32(len(data)-12))
	be.PutUint32(data[23:], count-1)
	be.PutUint32(data[57:], count)
	be.PutUint32(data[17:], crc32.Checksum(data[21:], crc32.MakeTable(crc32.Castagnoli)))
	return data
}

// message is one of magic 1, without a key.
func message(offset int64, codec batch.Codec, value []byte) []byte {
	body := be.AppendUint32(be.AppendUint64([]byte{1, byte(codec)}, stamp), math.MaxUint32)
	body = append(be.AppendUint32(body, uint32(len(value))), value...)
	head := be.AppendUint32(be.AppendUint64(nil, uint64(offset)), uint32(4+len(body)))
	return append(be.AppendUint32(head, crc32.ChecksumIEEE(body)), body...)
}

// bomb is a stream that decompresses to so many MiB. Each codec's pieces can be
// joined, so only one is compressed.
func bomb(codec batch.Codec, mib int) []byte {
	piece, head := oneRecord(0, codec, make([]byte, 1<<20))[batch.HeaderSize:], 0
	end := len(piece)
	switch codec {
	case batch.Snappy:
		head = 16
	case batch.LZ4: // only the first frame is read
		head, end = 7, end-4
	}
	return slices.Concat(piece[:head], bytes.Repeat(piece[head:end], mib), piece[end:])
}

// falseHeaders fills 4 MiB, or 32 in a long run, with the first stride bytes of a
// batch, under rising offsets. length gives what each claims, from the bytes left
// after it. Every intactEvery-th is a whole and sound batch instead.
func falseHeaders(model []byte, stride, intactEvery int, length func(left int) int) []byte {
	size := 4 << 20
	if long {
		size = 32 << 20
	}
	data := append(make([]byte, 0, size+256), oneRecord(0, batch.None, nil)...)
	for offset := int64(1); len(data) < size; offset++ {
		if intactEvery > 0 && offset%int64(intactEvery) == 0 {
			data = append(data, oneRecord(offset, batch.None, nil)...)
			continue
		}
		at := len(data)
		data = append(data, model[:stride]...)
		be.PutUint64(data[at:], uint64(offset))
		be.PutUint32(data[at+8:], uint32(length(size-at-12)))
	}
	return data
}
