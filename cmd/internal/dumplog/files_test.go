package dumplog

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
)

// These build files byte by byte, so that they can break any rule, and so that
// Kafka's recorded answers do not depend on a compression library's choices.

var be = binary.BigEndian

func join(parts ...[]byte) []byte { return slices.Concat(parts...) }
func i16(n int16) []byte          { return be.AppendUint16(nil, uint16(n)) }
func i32(n int) []byte            { return be.AppendUint32(nil, uint32(n)) }
func i64(n int64) []byte          { return be.AppendUint64(nil, uint64(n)) }
func zeros(n int) []byte          { return make([]byte, n) }

// put returns a copy of data with b written at a position.
func put(data []byte, at int, b ...byte) []byte {
	data = slices.Clone(data)
	copy(data[at:], b)
	return data
}

const null = "<null>"

func varbytes(s string) []byte {
	if s == null {
		return []byte{1}
	}
	return append(binary.AppendVarint(nil, int64(len(s))), s...)
}

// record has the same delta for its offset and its timestamp.
func record(delta int64, key, value string, headerKeys ...string) []byte {
	d := binary.AppendVarint(nil, delta)
	b := binary.AppendVarint(join(zeros(1), d, d, varbytes(key), varbytes(value)), int64(len(headerKeys)))
	for _, k := range headerKeys {
		b = join(b, varbytes(k), varbytes(null))
	}
	return varbytes(string(b))
}

func castagnoli(b []byte) []byte {
	return be.AppendUint32(nil, crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)))
}

// batchOf makes a batch of magic 2 whose first timestamp is 1000 + base.
func batchOf(base int64, attributes int16, count int, records ...[]byte) []byte {
	b := join(i16(attributes), i32(count-1), i64(1000+base), i64(1000+base+int64(count)-1),
		i64(7), i16(1), i32(int(base)), i32(count), join(records...))
	return join(i64(base), i32(len(b)+9), i32(0), []byte{2}, castagnoli(b), b)
}

// message makes one of magic 0 or 1.
func message(offset int64, magic, attributes byte, timestamp int64, value []byte) []byte {
	b := []byte{magic, attributes}
	if magic == 1 {
		b = join(b, i64(timestamp))
	}
	b = join(b, i32(-1), i32(len(value)), value)
	return join(i64(offset), i32(len(b)+4), be.AppendUint32(nil, crc32.ChecksumIEEE(b)), b)
}

// gzipped makes a gzip stream of one stored block.
func gzipped(parts ...[]byte) []byte {
	data, le := join(parts...), binary.LittleEndian
	b := le.AppendUint16([]byte("\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff\x01"), uint16(len(data)))
	b = append(le.AppendUint16(b, ^uint16(len(data))), data...)
	return le.AppendUint32(le.AppendUint32(b, crc32.ChecksumIEEE(data)), uint32(len(data)))
}

func offsetEntry(offset, position int) []byte      { return join(i32(offset), i32(position)) }
func timeEntry(timestamp int64, offset int) []byte { return join(i64(timestamp), i32(offset)) }
func abortEntry(version int16) []byte              { return join(i16(version), i64(7), i64(0), i64(3), i64(4)) }

func producer(lastSequence int, lastOffset, transactionStart int64) []byte {
	return join(i64(7), i16(1), i32(lastSequence), i64(lastOffset), i32(2), i64(1000), i32(-1), i64(transactionStart))
}

func snapshotOf(producers ...[]byte) []byte {
	b := join(i32(len(producers)), join(producers...))
	return join(i16(1), castagnoli(b), b)
}
