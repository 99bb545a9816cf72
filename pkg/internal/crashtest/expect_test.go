package crashtest

import (
	"fmt"
	"hash/crc32"
	"maps"
	"path"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/segment/batch"
)

// span is a partition's offsets, from one and up to another.
type span struct {
	dir      string
	from, to int64
}

// gone is what a command takes from the logs that build wrote.
type gone []span

// compacted is what swap leaves out.
func compacted() (g gone) {
	for from := int64(0); from < 200; from += 20 {
		g = append(g, span{orders, from, from + 10})
	}
	return g
}

func (g gone) has(dir string, offset int64) bool {
	return slices.ContainsFunc(g, func(s span) bool { return s.dir == dir && s.from <= offset && offset < s.to })
}

// check holds the logs among files to the batches that the builder wrote,
// without reading them with logtool's code.
func (g gone) check(t *testing.T, files tree) error {
	var wrong []string
	for dir, segments := range map[string]int64{orders: 3, other: 2} {
		var got, want []string
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if path.Dir(name) == dir && path.Ext(name) == ".log" {
				got = append(got, describeBatches(t, files[name].Data)...)
			}
		}
		for n := range segments {
			for _, b := range segmentBatches(n) {
				want = append(want, g.remains(t, dir, b)...)
			}
		}
		if !slices.Equal(got, want) {
			wrong = append(wrong, fmt.Sprintf("%s holds\n%q, want\n%q", dir, got, want))
		}
	}
	return problems(wrong)
}

// remains describes what is left of a batch: all, its beginning, or nothing.
func (g gone) remains(t *testing.T, dir string, b batch.Batch) []string {
	switch n := slices.IndexFunc(b.Records, func(r batch.Record) bool { return g.has(dir, r.Offset) }); {
	case n == 0:
		return nil
	case n > 0:
		epoch := b.LeaderEpoch
		b = batch.New(b.BaseOffset, batch.None, b.Records[:n]...)
		b.LeaderEpoch = epoch
	}
	return describeBatches(t, fixture.Encode(t, b))
}

// describeBatches sums each batch of a log. A marker that a salvage wrote back
// cannot have its old timestamp, so that is left out.
func describeBatches(t *testing.T, log []byte) (batches []string) {
	for len(log) > 0 {
		var b kmsg.RecordBatch
		fixture.Must(t, b.ReadFrom(log))
		if sum := crc32.Checksum(log[21:12+b.Length], crc32.MakeTable(crc32.Castagnoli)); sum != uint32(b.CRC) {
			t.Fatalf("the batch at offset %d has a bad checksum", b.FirstOffset)
		}
		if log = log[12+b.Length:]; b.Attributes&int16(batch.Control) != 0 {
			b.CRC, b.FirstTimestamp, b.MaxTimestamp = 0, 0, 0
		}
		batches = append(batches, fmt.Sprintf("%d+%d %08x", b.FirstOffset, b.NumRecords, crc32.ChecksumIEEE(b.AppendTo(nil))))
	}
	return batches
}
