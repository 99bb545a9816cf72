package batch

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/pierrec/lz4/v4"
)

const lz4Magic = "\x04\x22\x4d\x18"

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
	var frame io.Reader = bytes.NewReader(src)
	if magic == 0 {
		frame = bytes.NewReader(withLZ4HeaderChecksum(src))
	}
	r := lz4Readers.Get().(*lz4.Reader)
	defer lz4Readers.Put(r)
	r.Reset(frame)
	return readAll(dst, r, limit)
}

// withLZ4HeaderChecksum mends a copy of a frame: for magic 0 Kafka summed the
// wrong bytes of the header. The library does not export its hash, so the one
// byte is found by asking it.
func withLZ4HeaderChecksum(src []byte) []byte {
	const flagsAt, hasContentSize = 4, 1 << 3
	at := 6
	if len(src) > flagsAt && src[flagsAt]&hasContentSize != 0 {
		at += 8
	}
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
