package columnar

import (
	"bytes"
	"path/filepath"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/fixture/fuzzing"
)

// fileOf has only the column of offsets, in groups of two.
func fileOf(t testing.TB, offsets ...int64) []byte {
	type row struct {
		Offset int64 `parquet:"offset,plain"`
	}
	var rows []row
	for _, offset := range offsets {
		rows = append(rows, row{offset})
	}
	var data bytes.Buffer
	fixture.Must(t, parquet.Write(&data, rows, parquet.Compression(new(quickSnappy)), parquet.DataPageVersion(1), parquet.MaxRowsPerRowGroup(2)))
	return data.Bytes()
}

// A file that seemed to have fewer offsets would be replaced by one that lacks the rest.
func TestAFlippedBitChangesNoOffsetsInSilence(t *testing.T) {
	want := []int64{3, 5, 8}
	sound := fileOf(t, want...)
	for bit := -1; bit < 8*len(sound); bit++ {
		data := bytes.Clone(sound)
		if bit >= 0 {
			data[bit/8] ^= 1 << (bit % 8)
		}
		var got []int64
		err := readOffsets(filepath.Join(fuzzing.Dir(t, fuzzing.Files{"f": data}), "f"), func(offset int64) bool {
			got = append(got, offset)
			return true
		})
		if err == nil && !slices.Equal(got, want) || err != nil && bit < 0 {
			t.Fatalf("bit %d: got %v, %v", bit, got, err)
		}
	}
}
