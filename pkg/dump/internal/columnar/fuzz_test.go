package columnar

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/fixture/fuzzing"
)

// A file that lies where an earlier run's should gives offsets, or an error that names it.
func FuzzEarlierFile(f *testing.F) {
	type row struct {
		Offset int64 `parquet:"offset,plain"`
	}
	var seed bytes.Buffer
	fixture.Must(f, parquet.Write(&seed, []row{{3}, {5}}, parquet.Compression(new(quickSnappy)), parquet.DataPageVersion(1)))
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzing.Bound(t, 64, len(data))
		path := filepath.Join(fuzzing.Dir(t, fuzzing.Files{"0.parquet": data}), "0.parquet")
		if found, err := reaches(path, 5); err != nil && (found || !strings.HasPrefix(err.Error(), path)) || bytes.Equal(data, seed.Bytes()) && !found {
			t.Fatalf("got %v, %v", found, err)
		}
	})
}
