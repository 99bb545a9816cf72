package batch

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// packElsewhere compresses as other producers do: streams with checksums, and
// snappy without its framing.
func packElsewhere(t *testing.T, codec Codec, data []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	switch codec {
	case None:
		return data
	case Snappy:
		return snappy.Encode(nil, data)
	case Gzip:
		w = gzip.NewWriter(&out)
	case LZ4:
		w = lz4.NewWriter(&out)
	case Zstd:
		w = must(zstd.NewWriter(&out))
	}
	if _, err := w.Write(data); errors.Join(err, w.Close()) != nil {
		t.Fatalf("%s does not compress", codec)
	}
	return out.Bytes()
}

func unpackElsewhere(codec Codec, data []byte) ([]byte, error) {
	switch codec {
	case Gzip:
		return io.ReadAll(must(gzip.NewReader(bytes.NewReader(data))))
	case Snappy:
		return xerial.Decode(data)
	case LZ4:
		return io.ReadAll(lz4.NewReader(bytes.NewReader(data)))
	case Zstd:
		r := must(zstd.NewReader(nil))
		defer r.Close()
		return r.DecodeAll(data, nil)
	}
	return data, nil
}

func TestCodecsAtTheLimit(t *testing.T) {
	data := make([]byte, 600_000) // many blocks, half of them past compressing
	must(rand.NewChaCha8([32]byte{}).Read(data[300_000:]))
	for _, codec := range codecs[1:] {
		h := Plain(codec)
		for _, stream := range [][]byte{packed(codec, data), packElsewhere(t, codec, data)} {
			if got, err := decompress(nil, stream, &h, len(data)); err != nil || !bytes.Equal(got, data) {
				t.Errorf("%s at the limit: %d bytes, %v", codec, len(got), err)
			}
			for _, limit := range []int{100, len(data) - 1} {
				if _, err := decompress(nil, stream, &h, limit); !errors.Is(err, ErrTooLarge) {
					t.Errorf("%s past a limit of %d: %v", codec, limit, err)
				}
			}
		}
	}
}

func TestCutStreamNeverPassesForWhole(t *testing.T) {
	body := encoded(None, sample())[HeaderSize:]
	for _, codec := range codecs[1:] {
		for _, stream := range [][]byte{packed(codec, body), packElsewhere(t, codec, body)} {
			for n := range stream {
				if err := new(Decoder).Check(framed(codec, 4, stream[:n])); err == nil || errors.Is(err, ErrTooLarge) {
					t.Errorf("%s cut to %d of %d bytes: %v", codec, n, len(stream), err)
				}
			}
		}
	}
}

func TestLZ4WithoutAnEndMarkIsRefused(t *testing.T) {
	var out bytes.Buffer
	w := lz4.NewWriter(&out)
	optionErr := w.Apply(lz4.LegacyOption(true))
	_, err := w.Write(encoded(None, sample())[HeaderSize:])
	if err = errors.Join(optionErr, err, w.Close()); err != nil {
		t.Fatal(err)
	}
	if err := new(Decoder).Check(framed(LZ4, 4, out.Bytes())); !errors.Is(err, lz4.ErrInvalidFrame) {
		t.Errorf("got %v", err)
	}
}

func TestBytesAfterAnLZ4EndMarkAreIgnored(t *testing.T) {
	body := encoded(None, sample())[HeaderSize:]
	for _, stream := range [][]byte{packed(LZ4, body), packElsewhere(t, LZ4, body)} {
		for _, after := range [][]byte{{0}, []byte("not a frame"), stream} {
			if err := new(Decoder).Check(framed(LZ4, 4, append(bytes.Clone(stream), after...))); err != nil {
				t.Errorf("%q: %v", after, err)
			}
		}
	}
}

func TestSnappyLengthThatItsBlockCannotHoldIsDamage(t *testing.T) {
	for _, block := range []string{"\xff\xff\xff\xff\x07\x00x", "\x80\x80\x40\x00x"} {
		if err := new(Decoder).Check(framed(Snappy, 1, []byte(block))); !errors.Is(err, snappy.ErrCorrupt) {
			t.Errorf("%x: %v", block, err)
		}
	}
}

func TestCodecNames(t *testing.T) {
	for i, name := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		if codec, err := ParseCodec(name); err != nil || codec != Codec(i) || codec.String() != name {
			t.Errorf("%s: %v, %v", name, codec, err)
		}
	}
	if _, err := ParseCodec("unknown"); err == nil {
		t.Error("an unknown name passes")
	}
}
