package columnar

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture/fuzzing"
)

// A file that lies where an earlier run's should gives offsets, or an error that names it.
func FuzzEarlierFile(f *testing.F) {
	seed := fileOf(f, 3, 5)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzing.Bound(t, 64, len(data))
		path := filepath.Join(fuzzing.Dir(t, fuzzing.Files{"0.parquet": data}), "0.parquet")
		if found, err := reaches(path, 5); err != nil && (found || !strings.HasPrefix(err.Error(), path)) || bytes.Equal(data, seed) && !found {
			t.Fatalf("got %v, %v", found, err)
		}
	})
}
