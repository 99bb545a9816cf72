// Package crc32c computes the checksum of Kafka's batches. It gives what hash/crc32
// gives, but faster on a processor that multiplies 512 bits without carry.
package crc32c

//go:generate go run -C gen . -out ../fold_amd64.s -pkg crc32c

import (
	"encoding/binary"
	"hash/crc32"
)

// Update is crc32.Update with the Castagnoli polynomial.
func Update(sum uint32, data []byte) uint32 {
	if canFold {
		return fold(sum, data)
	}
	return plain(sum, data)
}

// Batches takes data for batches of magic 2, and gives the bytes of those before the first
// that is cut short or fails its checksum. For small ones it is faster than Update on each.
func Batches(data []byte) int {
	if canFold {
		return foldBatches(data)
	}
	return plainBatches(data)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func plain(sum uint32, data []byte) uint32 { return crc32.Update(sum, castagnoli, data) }

func plainBatches(data []byte) int {
	const lengthAt, uncounted, sumAt, unchecked = 8, 12, 17, 21
	rest := data
	for len(rest) >= unchecked {
		size := uncounted + int64(binary.BigEndian.Uint32(rest[lengthAt:]))
		if size < unchecked || size > int64(len(rest)) || plain(0, rest[unchecked:size]) != binary.BigEndian.Uint32(rest[sumAt:]) {
			break
		}
		rest = rest[size:]
	}
	return len(data) - len(rest)
}
