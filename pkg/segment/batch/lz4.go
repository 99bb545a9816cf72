package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"sync"

	"github.com/pierrec/lz4/v4"
)

const lz4Magic = "\x04\x22\x4d\x18"

// The flags of a frame, which follow its magic.
const (
	lz4ContentChecksum = 1 << 2
	lz4ContentSize     = 1 << 3
	lz4BlockChecksum   = 1 << 4
)

var (
	lz4Readers = sync.Pool{New: func() any { return lz4.NewReader(nil) }}
	lz4Writers = sync.Pool{New: func() any { return lz4.NewWriter(nil) }}
)

// compressLZ4 writes independent blocks of 64 KiB, the only kind Kafka reads.
func compressLZ4(dst, src []byte) ([]byte, error) {
	w, out := lz4Writers.Get().(*lz4.Writer), bytes.NewBuffer(dst)
	defer lz4Writers.Put(w)
	w.Reset(out)
	if err := w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)); err != nil {
		return dst, err
	}
	_, err := w.Write(src)
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}

func decompressLZ4(dst, src []byte, magic int8, limit int) ([]byte, error) {
	// The library also takes an older framing that has no end mark, in which a
	// cut stream would pass for whole. Kafka does not.
	if !bytes.HasPrefix(src, []byte(lz4Magic)) {
		return dst, lz4.ErrInvalidFrame
	}
	if src = firstLZ4Frame(src); magic == 0 {
		src = withLZ4HeaderChecksum(src)
	}
	r := lz4Readers.Get().(*lz4.Reader)
	defer lz4Readers.Put(r)
	r.Reset(bytes.NewReader(src))
	return readAll(dst, r, limit)
}

// lz4Field is the size of a field that a frame has only under a flag.
func lz4Field(frame []byte, flag byte, size int) int {
	if len(frame) > len(lz4Magic) && frame[len(lz4Magic)]&flag != 0 {
		return size
	}
	return 0
}

// firstLZ4Frame drops what follows the end mark. Kafka ignores that, where the
// library would take it for another frame.
func firstLZ4Frame(src []byte) []byte {
	const stored = 1 << 31 // in a block's size: it is not compressed
	for at := int64(7 + lz4Field(src, lz4ContentSize, 8)); at+4 <= int64(len(src)); {
		size := binary.LittleEndian.Uint32(src[at:])
		if at += 4; size == 0 {
			return src[:min(int(at)+lz4Field(src, lz4ContentChecksum, 4), len(src))]
		}
		at += int64(size&^stored) + int64(lz4Field(src, lz4BlockChecksum, 4))
	}
	return src
}

// withLZ4HeaderChecksum mends a copy of a frame: for magic 0 Kafka summed the
// wrong bytes of the header. The library does not export its hash, so the one
// byte is found by asking it.
func withLZ4HeaderChecksum(src []byte) []byte {
	at := 6 + lz4Field(src, lz4ContentSize, 8)
	if len(src) <= at {
		return src
	}
	frame := bytes.Clone(src)
	frame[at] = 0x82 // right for the header that Kafka itself writes
	for range 256 {
		if ok, _ := lz4.ValidFrameHeader(frame[:at+1]); ok {
			break
		}
		frame[at]++
	}
	return frame
}
