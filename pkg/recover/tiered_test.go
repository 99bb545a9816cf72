package recover_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"logtool/pkg/dump"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/partition"
	"logtool/pkg/recover"
	"logtool/pkg/segment/batch"
)

// bucket is a folder of tiered storage, and the way in which its uploads are stored.
type bucket struct {
	*testing.T
	dir, style string
	uploads    int
}

var styles = []string{"kafka", "aiven", "aiven-zstd", "bare", "bare-zstd"}

func newBucket(t *testing.T, style string) *bucket {
	b := &bucket{T: t, dir: filepath.Join(t.TempDir(), "orders-AAAAAAAAAAAAAAAAAAAAZA", "0"), style: style}
	fixture.Must(t, os.MkdirAll(b.dir, 0o755))
	return b
}

// history is a log of batches of ten records, with a new epoch at each of some offsets.
func history(t *testing.T, end int64, epochAt map[int64]int32) (batches [][]byte) {
	var epoch int32
	for first := int64(0); first < end; first += 10 {
		b := batch.New(first, batch.None, fixture.Records(first, 10)...)
		epoch = max(epoch, epochAt[first])
		b.LeaderEpoch = epoch
		batches = append(batches, fixture.Encode(t, b))
	}
	return batches
}

// segmentOf writes offsets of a history as a partition's one segment, with its small files.
func segmentOf(t *testing.T, batches [][]byte, from, to int64) string {
	dir := filepath.Join(t.TempDir(), "orders-0")
	fixture.Must(t, os.Mkdir(dir, 0o755))
	fixture.Write(t, layout.Path(dir, from, ".log"), slices.Concat(batches[from/10:to/10]...))
	fixture.Write(t, filepath.Join(dir, "leader-epoch-checkpoint"), []byte("garbage"))
	_, err := recover.Recover(t.Context(), []string{dir}, recover.Repair{RebuildIndexes: true, IndexIntervalBytes: 2000})
	fixture.Must(t, err)
	return dir
}

// upload gives the path of the new log.
func (b *bucket) upload(batches [][]byte, from, to int64) string {
	dir := segmentOf(b.T, batches, from, to)
	read := func(suffix string) []byte { return fixture.Read(b, layout.Path(dir, from, suffix)) }
	b.uploads++
	stem, log := layout.Path(b.dir, from, fmt.Sprintf("-%022d", b.uploads)), read(".log")
	offsets, times, epochs := read(".index"), read(".timeindex"), fixture.Read(b, filepath.Join(dir, "leader-epoch-checkpoint"))
	const chunk = 1000
	packed, chunks, plain := strings.HasSuffix(b.style, "zstd"), "", len(log)
	if packed {
		w, err := zstd.NewWriter(nil, zstd.WithSingleSegment(true))
		fixture.Must(b, err)
		sizes := append(binary.BigEndian.AppendUint32(nil, uint32((plain+chunk-1)/chunk)), 0, 0, 0, 1, 2)
		var frames []byte
		for part := range slices.Chunk(log, chunk) {
			frame := w.EncodeAll(part, nil)
			frames, sizes = append(frames, frame...), binary.BigEndian.AppendUint16(sizes, uint16(len(frame)-1))
		}
		last := binary.BigEndian.Uint16(sizes[len(sizes)-2:]) + 1
		log, chunks = frames, base64.StdEncoding.EncodeToString(w.EncodeAll(binary.BigEndian.AppendUint32(sizes[:len(sizes)-2], uint32(last)), nil))
	}
	objects := map[string][]byte{".log": log}
	if b.style == "kafka" {
		objects[".index"], objects[".timeindex"], objects[".leader_epoch_checkpoint"] = offsets, times, epochs
	} else if strings.HasPrefix(b.style, "aiven") {
		objects[".indexes"] = slices.Concat(offsets, times, epochs)
		objects[".rsm-manifest"] = fmt.Appendf(nil, `{"version":"1","chunkIndex":{"originalChunkSize":%d,"originalFileSize":%d,"transformedChunks":%q},
			"segmentIndexes":{"offset":{"position":0,"size":%d},"timestamp":{"position":%[4]d,"size":%d},"leaderEpoch":{"position":%d,"size":%d},"transaction":null},
			"compression":%t,"remoteLogSegmentMetadata":{"endOffset":%d}}`, chunk, plain, chunks, len(offsets), len(times), len(offsets)+len(times), len(epochs), packed, to-1)
	}
	for suffix, data := range objects {
		fixture.Write(b, stem+suffix, data)
	}
	return stem + ".log"
}

func raw(t *testing.T, path string) ([]byte, error) {
	var out bytes.Buffer
	_, err := dump.Write(t.Context(), &out, []string{path}, dump.Options{Format: "raw"})
	return out.Bytes(), err
}

func holds(t *testing.T, path string, batches [][]byte) {
	t.Helper()
	got, err := raw(t, path)
	if fixture.Must(t, err); !bytes.Equal(got, slices.Concat(batches...)) {
		t.Errorf("%s holds %d bytes that are not the %d wanted", path, len(got), len(slices.Concat(batches...)))
	}
	report, err := recover.Verify(t.Context(), []string{path}, recover.Options{})
	if fixture.Must(t, err); alarms(report.Findings) != "" {
		t.Errorf("%s: %+v", path, report.Findings)
	}
}

func TestUploadsOfSeveralLeaders(t *testing.T) {
	old, elected := history(t, 400, nil), history(t, 500, map[int64]int32{250: 3})
	for _, style := range styles {
		t.Run(style, func(t *testing.T) {
			b := newBucket(t, style)
			first := b.upload(old, 0, 100)
			holds(t, b.dir, old[:10])
			b.upload(old, 100, 200)
			b.upload(old, 100, 150)
			b.upload(old, 200, 330)
			b.upload(old, 330, 400) // past all that the later leader has uploaded
			b.upload(elected, 170, 220)
			b.upload(elected, 240, 300)
			holds(t, b.dir, elected[:30])
			holds(t, first, old[:10])
			holds(t, layout.Path(b.dir, 100, ".log"), old[10:17])

			out := filepath.Join(t.TempDir(), "joined-0")
			o, err := recover.Recover(t.Context(), []string{segmentOf(t, elected, 280, 500), b.dir}, recover.Repair{Output: out})
			if fixture.Must(t, err); !o.OK || len(o.Warnings) != 2 || !strings.Contains(o.Warnings[1], "offsets 250 to 329 are left out") {
				t.Errorf("got %+v", o)
			}
			holds(t, out, elected)
			if id := fixture.Read(t, filepath.Join(out, "partition.metadata")); !bytes.HasSuffix(id, []byte("AZA")) {
				t.Errorf("the topic id is %q", id)
			}
		})
	}
}

func TestUploadsThatAreBad(t *testing.T) {
	log := history(t, 300, nil)
	scramble := func(data []byte) []byte { return bytes.Repeat([]byte{0xa7}, len(data)) }
	for name, c := range map[string]struct {
		style, suffix string
		change        func([]byte) []byte
		alarm, err    string
	}{
		"encrypted":                   {"aiven", ".rsm-manifest", func(data []byte) []byte { return append([]byte(`{"encryption":{"aad":"AA=="},`), data[1:]...) }, "", "is encrypted"},
		"encrypted, with no manifest": {"bare", ".log", scramble, "", "may be encrypted"},
		"bad manifest":                {"aiven", ".rsm-manifest", scramble, "", "is not a manifest"},
		"cut indexes":                 {"aiven", ".indexes", func(data []byte) []byte { return data[:3] }, "", "has 3 bytes"},
		"bad frame":                   {"aiven-zstd", ".log", func(data []byte) []byte { clear(data[len(data)/2:][:40]); return data }, "damaged-range", ""},
		"bad first batch":             {"kafka", ".log", func(data []byte) []byte { copy(data, scramble(data[:70])); return data }, "damaged-range", ""},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBucket(t, c.style)
			b.upload(log, 0, 100)
			path := strings.TrimSuffix(b.upload(log, 100, 200), ".log") + c.suffix
			b.upload(log, 200, 300)
			fixture.Write(t, path, c.change(fixture.Read(t, path)))
			report, err := recover.Verify(t.Context(), []string{b.dir}, recover.Options{})
			if c.err != "" && (err == nil || !strings.Contains(err.Error(), c.err)) || c.err == "" && (err != nil || !strings.Contains(alarms(report.Findings), c.alarm)) {
				t.Errorf("got %+v and %v, want %s%s", report, err, c.alarm, c.err)
			}
		})
	}
}

func TestUploadsAreOnlyRead(t *testing.T) {
	log, b := history(t, 100, nil), newBucket(t, "kafka")
	b.upload(log, 0, 100)
	before := fixture.Tree(t, b.dir)
	_, repair := recover.Recover(t.Context(), []string{b.dir}, recover.Repair{})
	_, write := partition.Open(b.dir, partition.Config{})
	for _, err := range []error{repair, write} {
		if err == nil || !strings.Contains(err.Error(), "--output") {
			t.Errorf("got %v, want a pointer to --output", err)
		}
	}
	if _, err := raw(t, filepath.Dir(b.dir)); err == nil || !strings.Contains(err.Error(), "such as "+b.dir) {
		t.Errorf("the topic's folder gave %v", err)
	}
	_, err := recover.Recover(t.Context(), []string{b.dir, fixture.Copy(t, "clean/orders-0")}, recover.Repair{Output: t.TempDir()})
	if err == nil || !strings.Contains(err.Error(), "not one partition") {
		t.Errorf("joining another topic gave %v", err)
	}
	fixture.SameTree(t, fixture.Tree(t, b.dir), before)
}
