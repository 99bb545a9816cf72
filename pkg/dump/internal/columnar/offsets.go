package columnar

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/parquet-go/parquet-go"

	"logtool/pkg/internal/vfs"
)

// offsetsIn yields the offsets of a file, which rise. An error is the last that it yields.
func offsetsIn(path string) iter.Seq2[int64, error] {
	return func(yield func(int64, error) bool) {
		if err := readOffsets(path, func(offset int64) bool { return yield(offset, nil) }); err != nil {
			yield(0, fmt.Errorf("%s: cannot be read as an earlier run's file: %w", path, err))
		}
	}
}

func readOffsets(path string, yield func(int64) bool) error {
	in, size, err := vfs.Host.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	f, err := parquet.OpenFile(in, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return err
	}
	leaf, found := f.Schema().Lookup("offset")
	if !found || leaf.Node.Type().Kind() != parquet.Int64 {
		return errors.New("it has no column of offsets")
	}
	if len(f.RowGroups()) == 0 {
		return nil
	}
	column := parquet.NewColumnChunkValueReader(parquet.MultiRowGroup(f.RowGroups()...).ColumnChunks()[leaf.ColumnIndex])
	defer func() { _ = column.Close() }() // it is only read
	for values := make([]parquet.Value, 1024); ; {
		n, err := column.ReadValues(values)
		if slices.ContainsFunc(values[:n], func(v parquet.Value) bool { return !yield(v.Int64()) }) || errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// reaches reports whether a file has that offset or a higher one.
func reaches(path string, offset int64) (bool, error) {
	for held, err := range offsetsIn(path) {
		if err != nil || held >= offset {
			return err == nil, err
		}
	}
	return false, nil
}

// covers reports whether one file has every offset of another.
func covers(path, other string) (bool, error) {
	next, stop := iter.Pull2(offsetsIn(path))
	defer stop()
	held, more := int64(-1), true
	for wanted, err := range offsetsIn(other) {
		for err == nil && more && held < wanted {
			held, err, more = next()
		}
		if err != nil || !more || held != wanted {
			return false, err
		}
	}
	return true, nil
}
