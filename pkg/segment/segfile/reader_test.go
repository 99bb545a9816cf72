package segfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
)

// items scans to the end, and checks that the items cover the log without overlap.
func items(t testing.TB, s *Reader, size int) (all []scan.Item) {
	t.Helper()
	defer s.Close()
	var at int64
	for s.Next() {
		if all = append(all, *s.Item()); s.Item().Position != at || s.Item().Length <= 0 {
			t.Fatalf("after position %d comes %+v", at, s.Item())
		}
		at = s.Item().End()
	}
	if s.Err() != nil || at != int64(size) {
		t.Fatalf("stopped at %d of %d: %v", at, size, s.Err())
	}
	return all
}

const spanBytes = 2 << 20 // of a worker

var be = binary.BigEndian

func open(r io.ReaderAt, size int64, opts scan.Options) *Reader {
	f := &File{Ref: Ref{Path: opts.Path, Base: opts.Base}, Log: r, Size: size, MaxBytes: opts.MaxBytes}
	return f.Scan(opts)
}

func streamed(r io.Reader, opts scan.Options) *Reader {
	stream := source.NewStream(r, "-")
	f := &File{Ref: Ref{Source: stream, Base: opts.Base}, Log: stream, Size: math.MaxInt64, MaxBytes: opts.MaxBytes}
	return f.Scan(opts)
}

func scanAll(t testing.TB, log []byte, opts scan.Options) []scan.Item {
	t.Helper()
	return items(t, open(bytes.NewReader(log), int64(len(log)), opts), len(log))
}

// outline gives each intact batch's base offset, and each other item's kind.
func outline(all []scan.Item) string {
	var words []string
	for _, it := range all {
		words = append(words, []string{fmt.Sprint(it.BaseOffset), "offset", "records", "checksum", "framing", "zeros", "torn", "foreign", "doubtful"}[it.Kind])
	}
	return strings.Join(words, " ")
}

func patched(data []byte, at int, with ...byte) []byte {
	data = bytes.Clone(data)
	copy(data[at:], with)
	return data
}

func flipped(data []byte, at int, mask byte) []byte { return patched(data, at, data[at]^mask) }

func resealed(data []byte) []byte {
	return patched(data, 17, be.AppendUint32(nil, crc32.Checksum(data[21:], crc32.MakeTable(crc32.Castagnoli)))...)
}

// holding is a batch of two records, the first of which has inner as its value.
func holding(t testing.TB, offset int64, codec batch.Codec, inner []byte) []byte {
	return fixture.Encode(t, batch.New(offset, codec, batch.Record{Value: inner}, batch.Record{Value: []byte("and the record after it")}))
}

func noise(seed uint64, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(data) // it never fails
	return data
}

func TestDamage(t *testing.T) {
	a, b, c, d := fixture.Batch(t, 100, 2), fixture.Batch(t, 102, 2), fixture.Batch(t, 104, 2), fixture.Batch(t, 106, 2)
	length := func(data []byte, size int) []byte { return patched(data, 8, be.AppendUint32(nil, uint32(size-12))...) }
	mirror, low := holding(t, 102, batch.None, fixture.Batch(t, 104, 2)), holding(t, 102, batch.None, fixture.Batch(t, 7, 2))
	high := holding(t, 102, batch.None, fixture.Batch(t, 9000, 2))
	stored := holding(t, 102, batch.LZ4, fixture.Encode(t, batch.New(5000, batch.None, batch.Record{Value: noise(1, 3000)})))
	for name, c := range map[string]struct {
		log  [][]byte
		want string
	}{
		"sound":                        {[][]byte{a, b, c}, "100 102 104"},
		"gap":                          {[][]byte{a, d}, "100 106"},
		"torn header":                  {[][]byte{a, b[:20]}, "100 torn"},
		"torn body":                    {[][]byte{a, b[:100]}, "100 torn"},
		"zero tail":                    {[][]byte{a, make([]byte, 5000)}, "100 zeros"},
		"garbage tail":                 {[][]byte{a, noise(2, 5000)}, "100 framing"},
		"hole":                         {[][]byte{a, make([]byte, 1<<20+3), c}, "100 zeros 104"},
		"bad byte":                     {[][]byte{a, flipped(b, 90, 1), c}, "100 checksum 104"},
		"two bad batches":              {[][]byte{a, flipped(b, 90, 1), flipped(c, 90, 1), d}, "100 checksum 106"},
		"record length long":           {[][]byte{a, patched(fixture.Batch(t, 102, 1), 62, 0x7f), fixture.Batch(t, 103, 1), c}, "100 checksum 103 104"},
		"odd magic":                    {[][]byte{a, patched(b, 16, 3), c}, "100 framing 104"},
		"length past the end":          {[][]byte{a, length(b, 1<<30), c, d}, "100 framing 104 106"},
		"length onto a later batch":    {[][]byte{a, length(b, len(b)+len(c)), c, d}, "100 framing 104 106"},
		"length onto the end":          {[][]byte{a, length(b, len(b)+len(c)), c}, "100 framing 104"},
		"length short":                 {[][]byte{a, length(b, 70), c}, "100 framing 104"},
		"length and a byte":            {[][]byte{a, length(flipped(b, 90, 1), 1<<30), c, d}, "100 framing 104 106"},
		"length, byte, later batch":    {[][]byte{a, length(flipped(b, 90, 1), len(b)+len(c)), c, d}, "100 framing 104 106"},
		"appended after a torn batch":  {[][]byte{a, holding(t, 102, batch.None, noise(3, 9000))[:100], b, c}, "100 framing 102 104"},
		"offset up":                    {[][]byte{a, flipped(b, 6, 1), c}, "100 offset 104"},
		"offset up by one":             {[][]byte{a, flipped(b, 7, 1), c, d}, "100 offset 104 106"},
		"offset down":                  {[][]byte{a, flipped(b, 7, 64), c}, "100 offset 104"},
		"first offset up":              {[][]byte{flipped(a, 5, 1), b}, "offset 102"},
		"last offset past 31 bits":     {[][]byte{a, flipped(b, 2, 1)}, "100 offset"},
		"offset up, then damage":       {[][]byte{a, flipped(b, 6, 1), flipped(c, 90, 1), d}, "100 offset checksum 106"},
		"repeated batch":               {[][]byte{a, b, b, c}, "100 102 offset 104"},
		"overflow that rises":          {[][]byte{a, fixture.Batch(t, 1<<32, 2), fixture.Batch(t, 1<<32+2, 2)}, "100 4294967296 4294967298"},
		"count that lies":              {[][]byte{a, resealed(patched(b, 60, 1)), c}, "100 records 104"},
		"inner batch, bad byte":        {[][]byte{a, flipped(mirror, len(mirror)-5, 1), c}, "100 checksum 104"},
		"inner batch, torn":            {[][]byte{a, mirror[:len(mirror)-5]}, "100 torn"},
		"inner batch, torn at its end": {[][]byte{a, mirror[:len(mirror)-31]}, "100 torn"},
		"inner batch, length long":     {[][]byte{a, length(mirror, 1<<20), c}, "100 framing 104"},
		"inner batch, length short":    {[][]byte{a, length(mirror, 62), c}, "100 framing 104"},
		"low inner batch, no header":   {[][]byte{a, patched(low, 0, make([]byte, 61)...), c}, "100 framing 104"},
		"high inner batch, no header":  {[][]byte{a, patched(high, 0, make([]byte, 61)...), c}, "100 foreign 104"},
		"inner batch in lz4, torn":     {[][]byte{a, stored[:len(stored)-9]}, "100 torn"},
		"inner batch in lz4, bad byte": {[][]byte{a, flipped(stored, len(stored)-9, 1), c}, "100 checksum 104"},
	} {
		log, opts := slices.Concat(c.log...), scan.Options{Base: 100, Deep: true}
		if got := outline(scanAll(t, log, opts)); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
		if got := outline(items(t, streamed(iotest.HalfReader(bytes.NewReader(log)), opts), len(log))); got != c.want {
			t.Errorf("%s, streamed: %s, want %s", name, got, c.want)
		}
	}
}

func TestIndexRefutesALength(t *testing.T) {
	packed := func(offset int64) []byte {
		return fixture.Encode(t, batch.New(offset, batch.Gzip, fixture.Records(offset, 2)...))
	}
	a, b, c := flipped(packed(0), 70, 1), packed(10), packed(20)
	log := slices.Concat(patched(a, 8, be.AppendUint32(nil, uint32(len(a)+len(b)-12))...), b, c)
	var x index.Offsets
	x.Append(index.OffsetEntry{Offset: 11, Position: int64(len(a))})
	f := &File{Log: bytes.NewReader(log), Size: int64(len(log)), Offsets: evidence.TableOf(x.Data, index.OffsetEntrySize)}
	if got := outline(items(t, f.Scan(scan.Options{}), len(log))); got != "framing 10 20" {
		t.Error(got)
	}
}

// large is a log of several spans, with inner batches wherever a span may start.
func large(t testing.TB) []byte {
	var log []byte
	inner := bytes.Repeat(fixture.Batch(t, 3, 4), 40)
	for offset := int64(0); len(log) < 10*spanBytes; offset += 7 {
		log = append(append(log, holding(t, offset, batch.None, inner)...), fixture.Batch(t, offset+2, 5)...)
	}
	return log
}

func TestWorkersAndStreamsChangeNothing(t *testing.T) {
	log := large(t)
	clear(log[spanBytes-5000 : 2*spanBytes+5000])
	log[3*spanBytes]++
	log[8] = 0x20 // the first length leads out of a stream's reach
	want := scanAll(t, log, scan.Options{})
	if damaged := slices.DeleteFunc(slices.Clone(want), func(it scan.Item) bool { return it.Kind == scan.Intact }); len(damaged) != 3 {
		t.Fatalf("damage: %s", outline(damaged))
	}
	for name, got := range map[string][]scan.Item{
		"workers": scanAll(t, log, scan.Options{Workers: 3, Deep: true}),
		"stream":  items(t, streamed(bytes.NewReader(log), scan.Options{}), len(log)),
	} {
		if !slices.EqualFunc(got, want, func(a, b scan.Item) bool { return a.Header == b.Header && a.Kind == b.Kind && a.Length == b.Length }) {
			t.Errorf("%s: %d items, want %d", name, len(got), len(want))
		}
	}
}

type badBlock struct {
	io.ReaderAt
	at int64
}

var errDisk = errors.New("input/output error")

func (r badBlock) ReadAt(p []byte, position int64) (int, error) {
	if position <= r.at && r.at < position+int64(len(p)) {
		return 0, errDisk
	}
	return r.ReaderAt.ReadAt(p, position)
}

func TestUnreadableBlockIsNotDamage(t *testing.T) {
	log := large(t)
	for workers := 1; workers <= 2; workers++ {
		s := open(badBlock{bytes.NewReader(log), 2*spanBytes + 99}, int64(len(log)), scan.Options{Path: "x.log", Workers: workers})
		for s.Next() {
			if s.Item().Kind != scan.Intact {
				t.Errorf("damage: %+v", s.Item())
			}
		}
		if s.Close(); !errors.Is(s.Err(), errDisk) || !strings.HasPrefix(s.Err().Error(), "x.log: position") {
			t.Errorf("the scan ended with %v", s.Err())
		}
	}
}

type counting struct {
	io.ReaderAt
	n int
}

func (r *counting) ReadAt(p []byte, position int64) (int, error) {
	r.n += len(p)
	return r.ReaderAt.ReadAt(p, position)
}

func TestFalseHeadersCostLinearWork(t *testing.T) {
	const size = 4 << 20
	header := patched(fixture.Batch(t, 0, 2)[:batch.HeaderSize], 8, be.AppendUint32(nil, size/2)...)
	last := fixture.Encode(t, batch.New(2, batch.None, batch.Record{Value: noise(4, 100_000)}))
	log := append(bytes.Repeat(header, size/len(header)), last...)
	r := &counting{ReaderAt: bytes.NewReader(log)}
	if got := outline(items(t, open(r, int64(len(log)), scan.Options{}), len(log))); got != "checksum 2" || r.n > 64*size {
		t.Errorf("%s, after reading %d times the file", got, r.n/size)
	}
}

func TestNoAllocationForEachBatch(t *testing.T) {
	var log []byte
	for offset := range int64(5000) {
		log = append(log, fixture.Batch(t, 3*offset, 2)...)
	}
	if n := testing.AllocsPerRun(3, func() {
		s := open(bytes.NewReader(log), int64(len(log)), scan.Options{Base: scan.UnknownBase, Deep: true})
		for s.Next() {
			continue
		}
		s.Close()
	}); n > 20 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkScan(b *testing.B) {
	for _, records := range []int{1, 60} {
		var log []byte
		for offset := int64(0); len(log) < 64<<20; offset += int64(records) {
			log = append(log, fixture.Batch(b, offset, records)...)
		}
		for _, deep := range []bool{false, true} {
			b.Run(fmt.Sprintf("records=%d/deep=%v", records, deep), func(b *testing.B) {
				b.SetBytes(int64(len(log)))
				for b.Loop() {
					s := open(bytes.NewReader(log), int64(len(log)), scan.Options{Deep: deep, Workers: 2})
					for s.Next() {
						continue
					}
					s.Close()
					fixture.Must(b, s.Err())
				}
			})
		}
	}
}
