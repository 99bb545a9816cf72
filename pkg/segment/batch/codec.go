package batch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Codec is a batch's compression.
type Codec uint8

// Kafka's codecs.
const (
	None Codec = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

var codecNames = []string{"none", "gzip", "snappy", "lz4", "zstd"}

// String is Kafka's name for the codec.
func (c Codec) String() string {
	if c > Zstd {
		return "unknown"
	}
	return codecNames[c]
}

// ParseCodec is the inverse of String.
func ParseCodec(name string) (Codec, error) {
	i := slices.Index(codecNames, name)
	if i < 0 {
		return None, fmt.Errorf("%q is not a codec: use none, gzip, snappy, lz4 or zstd", name)
	}
	return Codec(i), nil
}

// zstdMaxWindow is the largest window that Kafka's own decoder takes.
const zstdMaxWindow = 128 << 20

var (
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	// The constructors fail only on bad options.
	zstdReaders = sync.Pool{New: func() any {
		r, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxWindow(zstdMaxWindow))
		return r
	}}
	zstdWriters = sync.Pool{New: func() any {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true), zstd.WithWindowSize(1<<20))
		return w
	}}
)

func compress(dst, src []byte, codec Codec) ([]byte, error) {
	switch codec {
	case Gzip:
		w, out := gzipWriters.Get().(*gzip.Writer), bytes.NewBuffer(dst)
		defer gzipWriters.Put(w)
		w.Reset(out)
		_, err := w.Write(src)
		err = errors.Join(err, w.Close())
		return out.Bytes(), err
	case Snappy:
		return compressSnappy(dst, src), nil
	case LZ4:
		return compressLZ4(dst, src)
	case Zstd:
		w := zstdWriters.Get().(*zstd.Encoder)
		defer zstdWriters.Put(w)
		return w.EncodeAll(src, dst), nil
	}
	return dst, fmt.Errorf("codec %d is unknown", codec)
}

// decompress fills the empty dst, growing it no further than limit.
func decompress(dst, src []byte, h *Header, limit int) ([]byte, error) {
	if len(src) == 0 {
		return dst, io.ErrUnexpectedEOF
	}
	switch h.Codec() {
	case Gzip:
		r := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(r)
		if err := r.Reset(bytes.NewReader(src)); err != nil {
			return dst, err
		}
		return readAll(dst, r, limit)
	case Snappy:
		return decompressSnappy(dst, src, limit)
	case LZ4:
		return decompressLZ4(dst, src, h.Magic, limit)
	case Zstd:
		return decompressZstd(dst, src, limit)
	}
	return dst, fmt.Errorf("codec %d is unknown", h.Codec())
}

// decompressZstd decodes straight into dst, which needs no window of its own,
// and starts over with more room when that runs out.
func decompressZstd(dst, src []byte, limit int) ([]byte, error) {
	r := zstdReaders.Get().(*zstd.Decoder)
	defer zstdReaders.Put(r)
	for room := min(max(cap(dst), 8*len(src), 256<<10), limit); ; room = min(4*room, limit) {
		if cap(dst) < room {
			dst = make([]byte, 0, room)
		}
		out, err := r.DecodeAll(src, dst[:0:room])
		switch {
		case err == nil:
			return out, nil
		case errors.Is(err, zstd.ErrWindowSizeExceeded):
			return dst, ErrTooLarge
		case !errors.Is(err, zstd.ErrDecoderSizeExceeded):
			return dst, err
		case room == limit:
			return dst, ErrTooLarge
		}
	}
}

// grow makes room for n more bytes, fourfold at a time but never much past limit.
func grow(dst []byte, n, limit int) []byte {
	if cap(dst)-len(dst) >= n {
		return dst
	}
	size := max(4*cap(dst), 64<<10)
	if size >= limit {
		size = limit + 1
	}
	return append(make([]byte, 0, max(size, len(dst)+n)), dst...)
}

func readAll(dst []byte, r io.Reader, limit int) ([]byte, error) {
	for {
		dst = grow(dst, 1, limit)
		n, err := r.Read(dst[len(dst):cap(dst)])
		dst = dst[:len(dst)+n]
		switch {
		case len(dst) > limit:
			return dst, ErrTooLarge
		case err == io.EOF: // a wrapped EOF is a cut stream, not its end
			return dst, nil
		case err != nil:
			return dst, err
		}
	}
}
