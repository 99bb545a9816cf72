package tiered

import (
	"bytes"
	"encoding/binary"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/klauspost/compress/zstd"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/fixture/fuzzing"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/batch"
)

// Two uploads, one with a manifest, become files that are named by offsets and read
// to their size. Each log is the start of its upload's.
func FuzzUploads(f *testing.F) {
	one := func(offset int64, epoch int32) []byte {
		b := batch.New(offset, batch.None, batch.Record{Timestamp: 5})
		b.LeaderEpoch = epoch
		return fixture.Encode(f, b)
	}
	const small = "\x00\x00\x00\x01\x00\x00\x00\x44" + "0\n1\n0 0\n"
	const parts = `{"segmentIndexes":{"offset":{"position":0,"size":8},"leaderEpoch":{"position":8,"size":8},"producerSnapshot":{"size":1},"timestamp":{"size":12}}`
	first := slices.Concat(one(0, 0), one(1, 0), one(2, 0))
	f.Add(parts+`}`, first, []byte(small), slices.Concat(one(2, 1), one(3, 1)))
	for _, end := range []string{"1", "2", "9223372036854775807"} {
		f.Add(parts+`,"remoteLogSegmentMetadata":{"endOffset":`+end+`}}`, first, []byte(small), one(2, 0))
	}
	f.Add(`{"encryption":{}}`, first, []byte{}, []byte{})
	f.Fuzz(func(t *testing.T, described string, first, small, second []byte) {
		const a, b = "00000000000000000000-AAAAAAAAAAAAAAAAAAAAAQ", "00000000000000000002-AAAAAAAAAAAAAAAAAAAAAg"
		if bytes.HasPrefix(second, frameMagic) || bytes.Contains(bytes.ToLower([]byte(described)), []byte("compression")) {
			return // FuzzFrames has those
		}
		fuzzing.Bound(t, 8, len(described)+len(first)+len(small)+len(second))
		dir := fuzzing.Dir(t, fuzzing.Files{a + manifestFile: []byte(described), a + log: first, a + indexes: small, b + log: second})
		folder, err := Open(vfs.Host, dir, "")
		if err != nil {
			return
		}
		for name, o := range folder.files {
			data, err := source.ReadFile(folder, filepath.Join(dir, name))
			if err != nil || int64(len(data)) != o.size {
				t.Fatalf("%s has %d of %d bytes: %v", name, len(data), o.size, err)
			} else if name == checkpoint.EpochFile {
				continue
			}
			base, err := strconv.ParseUint(name[:20], 10, 63)
			if err != nil || name[20:] == log && !bytes.HasPrefix(map[uint64][]byte{0: first, 2: second}[base], data) {
				t.Fatalf("%s is no upload's", name)
			}
		}
	})
}

// Frames that are found by their headers read as the library reads the object. Under
// any list of frames, the log reads to the size that it is given.
func FuzzFrames(f *testing.F) {
	packer, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	fixture.Must(f, err)
	a, b := packer.EncodeAll(bytes.Repeat([]byte("a"), 40), nil), packer.EncodeAll([]byte("the rest"), nil)
	list := binary.BigEndian.AppendUint32([]byte{0, 0, 0, 2, 0, 0, 0, 0, 1, byte(len(a))}, uint32(len(b)))
	f.Add(slices.Concat(a, b), list, int64(40), int64(48))
	f.Add(slices.Concat(a, []byte("\x50\x2a\x4d\x18\x01\x00\x00\x00x"), b), []byte{}, int64(0), int64(0))
	f.Add([]byte("\x28\xb5\x2f\xfd\x00\x00\x1b\x00\x00x"), []byte{0, 0, 0, 1, 0, 0, 0, 10}, int64(3), int64(3))
	f.Fuzz(func(t *testing.T, data, list []byte, chunk, size int64) {
		stored := append(slices.Clone(frameMagic), 0, 0, byte(len(list)<<3|1), byte(len(list)>>5), byte(len(list)>>13))
		listed := chunkIndex{chunk, size, append(stored, list...)} // one block, not compressed
		o, err := unpacked(inMemory(data), "f", listed)
		if err != nil || o.size > 1<<16 {
			return
		}
		r, err := o.open()
		fixture.Must(t, err)
		got := make([]byte, o.size+1)
		if n, err := r.ReadAt(got, 0); int64(n) != o.size || err != io.EOF { //nolint:errorlint // it must be bare
			t.Fatalf("%d of %d bytes: %v", n, o.size, err)
		}
		if listed.frames() != nil {
			if o.size != size {
				t.Fatalf("%d bytes, and the list says %d", o.size, size)
			}
		} else if want, err := decoder().DecodeAll(data, nil); err == nil && !bytes.Equal(got[:o.size], want) {
			t.Fatalf("we read %q; the library %q", got[:o.size], want)
		}
	})
}
