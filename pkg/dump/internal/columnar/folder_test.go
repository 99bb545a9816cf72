package columnar

import (
	"fmt"
	"path/filepath"
	"testing"

	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/segment/batch"
)

func TestARerunCutsFilesAtTheSameOffsets(t *testing.T) {
	lake := t.TempDir()
	for _, decoded := range []string{"", `{"value":"much longer than the record itself"}`} {
		d := NewFolder(lake, checkpoint.Partition{Topic: "t"})
		d.limit = 400 * 100
		var rows []byte
		for offset := range int64(1000) {
			rows = AppendRow(rows, &stream.Row{Batch: new(stream.Batch), Record: &batch.Record{Offset: offset, Value: make([]byte, 72)}, Decoded: []byte(decoded)})
		}
		_, err := d.Write(rows)
		fixture.Must(t, err)
		if d.Files != 2 || d.Rows != 800 {
			t.Errorf("before the end: %d files, %d rows", d.Files, d.Rows)
		}
		fixture.Must(t, d.Commit())
		next := int64(0)
		for i, path := range fixture.Glob(t, d.dir, "*") {
			if filepath.Base(path) != fmt.Sprintf("%020d.parquet", 400*i) {
				t.Errorf("file %d is %s", i, path)
			}
			for offset, err := range offsetsIn(path) {
				if next++; err != nil || offset != next-1 {
					t.Fatalf("%s: offset %d, %v", path, offset, err)
				}
			}
		}
		if next != 1000 {
			t.Errorf("%d rows", next)
		}
	}
}
