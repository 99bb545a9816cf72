package segfile

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// The items of any log cover it, and those that are intact are sound and in order.
// One log in 16 is read as a stream too.
func FuzzScanner(f *testing.F) {
	a, b := fixture.Batch(f, 0, 2), holding(f, 2, batch.Snappy, fixture.Batch(f, 4, 1))
	f.Add(slices.Concat(a, b, fixture.Batch(f, 4, 1)))
	f.Add(slices.Concat(a[:80], make([]byte, 40), a, b[:70]))
	f.Add(fixture.Read(f, fixture.Glob(f, fixture.Root(), "legacy/mixed-lz4-0/*.log")[0])[:400])
	f.Fuzz(func(t *testing.T, log []byte) {
		all, last := scanAll(t, log, scan.Options{MaxBytes: 1 << 20}), int64(-1)
		for _, it := range all {
			var h batch.Header
			if whole := h.Verify(log[it.Position:]) == nil; whole != it.Kind.Whole() && it.Kind != scan.Foreign && !strings.Contains(fmt.Sprint(it.Cause), "elsewhere") || it.Kind == scan.Intact && (it.BaseOffset <= last || h.Size != it.Length) {
				t.Fatalf("%+v follows offset %d, and its checksum holds: %v", it, last, whole)
			}
			if it.Kind == scan.Intact {
				last = it.LastOffset
			}
		}
		if crc32.ChecksumIEEE(log)%16 != 0 {
			return // a stream's buffer takes longer to make than a small log to read
		}
		items(t, streamed(bytes.NewReader(log), scan.Options{MaxBytes: 1 << 20}), len(log))
	})
}
