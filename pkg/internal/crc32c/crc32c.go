// Package crc32c computes the checksum of Kafka's batches. It gives what hash/crc32
// gives, but faster on a processor that multiplies 512 bits without carry.
package crc32c

//go:generate go run -C gen . -out ../fold_amd64.s -pkg crc32c

import "hash/crc32"

// Update is crc32.Update with the Castagnoli polynomial.
func Update(sum uint32, data []byte) uint32 {
	if canFold && len(data) >= block {
		return fold(sum, data)
	}
	return plain(sum, data)
}

// block is the least that fold takes: a block of gen/main.go.
const block = 96

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func plain(sum uint32, data []byte) uint32 { return crc32.Update(sum, castagnoli, data) }
