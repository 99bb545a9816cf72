package broker

import (
	"bytes"

	"github.com/twmb/franz-go/pkg/kgo"
)

// An lz4 frame header for independent 64 KiB blocks. Under magic 0, Kafka's
// checksum (the last byte) wrongly covers the frame's magic number too.
const (
	magic0FrameHeader   = "\x04\x22\x4d\x18\x60\x40\x1a"
	standardFrameHeader = "\x04\x22\x4d\x18\x60\x40\x82"
)

// lenientDecompressor also reads magic 0 lz4, which franz-go rejects.
type lenientDecompressor struct {
	strict kgo.Decompressor
}

func (d lenientDecompressor) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if blocks, ok := bytes.CutPrefix(src, []byte(magic0FrameHeader)); ok && codec == kgo.CodecLz4 {
		src = append([]byte(standardFrameHeader), blocks...)
	}
	return d.strict.Decompress(src, codec)
}
