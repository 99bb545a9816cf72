package batch

import (
	"bytes"
	"errors"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
)

// Java producers frame snappy as the xerial library does: this header, then
// chunks, each behind its int32 length. Others write one bare block.
const (
	xerialHeader = "\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01"
	xerialChunk  = 32 << 10
)

var errSnappyChunk = errors.New("a chunk is cut short")

func compressSnappy(dst, src []byte) []byte {
	dst = append(dst, xerialHeader...)
	for chunk := range slices.Chunk(src, xerialChunk) {
		at := len(dst) + 4
		dst = slices.Grow(dst, 4+s2.MaxEncodedLen(len(chunk)))
		n := len(s2.EncodeSnappy(dst[at:cap(dst)], chunk))
		dst = be.AppendUint32(dst, uint32(n))[:at+n]
	}
	return dst
}

func decompressSnappy(dst, src []byte, limit int) ([]byte, error) {
	if len(src) < len(xerialHeader) || !bytes.HasPrefix(src, []byte(xerialHeader[:8])) {
		return appendSnappyBlock(dst, src, limit)
	}
	for src = src[len(xerialHeader):]; len(src) > 0; {
		if len(src) < 4 || int64(be.Uint32(src)) > int64(len(src)-4) {
			return dst, errSnappyChunk
		}
		end := 4 + int(be.Uint32(src))
		var err error
		if dst, err = appendSnappyBlock(dst, src[4:end], limit); err != nil {
			return dst, err
		}
		src = src[end:]
	}
	return dst, nil
}

func appendSnappyBlock(dst, block []byte, limit int) ([]byte, error) {
	n, err := snappy.DecodedLen(block)
	switch {
	case err != nil:
		return dst, err
	case n/22 > len(block): // three bytes yield at most 64
		return dst, snappy.ErrCorrupt
	case n > limit-len(dst):
		return dst, ErrTooLarge
	}
	dst = grow(dst, n, limit)
	if _, err := snappy.DecodeStrict(dst[len(dst):len(dst)+n], block); err != nil {
		return dst, err
	}
	return dst[:len(dst)+n], nil
}
