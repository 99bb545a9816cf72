// Package crc32c computes the checksum of Kafka's batches. It gives what hash/crc32
// gives, but faster on a processor that multiplies 512 bits without carry.
package crc32c

//go:generate go run -C gen . -out ../fold_amd64.s -pkg crc32c

import "hash/crc32"

// Update is crc32.Update with the Castagnoli polynomial.
func Update(sum uint32, data []byte) uint32 {
	if canFold && len(data) >= wide {
		return fold(sum, data)
	}
	return plain(sum, data)
}

// wide is the bytes in a register, and the least that fold takes.
const wide = 64

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func plain(sum uint32, data []byte) uint32 { return crc32.Update(sum, castagnoli, data) }
