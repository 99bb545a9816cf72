package recover_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/partition"
	"logtool/pkg/recover"
	"logtool/pkg/segment/batch"
)

func TestVerifyAndCompareLeaveTheCacheAsItWas(t *testing.T) {
	const batches = 1000
	var log []byte
	for offset := range int64(batches) {
		records := fixture.Records(offset, 1)
		records[0].Value = bytes.Repeat([]byte("v"), 12_000)
		b := batch.Batch{Header: batch.Plain(batch.None), Records: records}
		b.BaseOffset = offset
		log = append(log, fixture.Encode(t, b)...)
	}
	path, other := filepath.Join(t.TempDir(), layout.Name(0, layout.Log)), filepath.Join(t.TempDir(), layout.Name(0, layout.Log))
	fixture.Write(t, path, log)
	fixture.Write(t, other, log)
	fixture.LeavesCache(t, path, func() {
		if report, err := recover.Verify(t.Context(), []string{path}, recover.Options{Jobs: 2}); err != nil || report.Batches != batches {
			t.Fatalf("%+v, %v", report, err)
		}
	})
	fixture.LeavesCache(t, path, func() {
		a, err := partition.OpenView(path)
		fixture.Must(t, err)
		b, err := partition.OpenView(other)
		fixture.Must(t, err)
		if c, err := partition.Compare(t.Context(), a, b, false); err != nil || !c.Same || c.A.EndOffset != batches {
			t.Fatalf("%+v, %v", c, err)
		}
	})
}
