package columnar

import (
	"crypto/rand"
	"errors"
	"path/filepath"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/snappy"

	"logtool/pkg/internal/vfs"
)

const (
	groupBytes = 32 << 20 // of rows, before compression; a group is held in memory
	pageBytes  = 256 << 10
	// A file is hidden under such a name until it is whole. Readers pass over it.
	unfinishedPrefix = ".logtool-"
)

// file is a Parquet file that is being written.
type file struct {
	path    string
	out     vfs.File
	size    int64
	writer  *parquet.GenericWriter[table]
	pending columns

	first, last, rows int64
	weight, grouped   int64 // of its records, and of the rows in the open group
}

// quickSnappy writes the same format as the library's own codec, at twice the speed.
type quickSnappy struct{ snappy.Codec }

func (*quickSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}

func create(dir string) (*file, error) {
	f := &file{path: filepath.Join(dir, unfinishedPrefix+rand.Text())}
	attr, err := vfs.Like(dir)
	if err == nil {
		f.out, err = vfs.Create(f.path, attr)
	}
	if err != nil {
		return nil, err
	}
	options := []parquet.WriterOption{
		parquet.Compression(new(quickSnappy)), parquet.PageBufferSize(pageBytes), parquet.WriteBufferSize(1 << 20),
		parquet.DataPageVersion(1), parquet.DefaultEncoding(&parquet.Plain), // which every reader knows
	}
	// The least and the greatest of these would be copied whole into the footer.
	for _, path := range [][]string{{"key"}, {"value"}, {"headers", "list", "element", "key"}, {"headers", "list", "element", "value"}, {"decoded"}, {"note"}} {
		options = append(options, parquet.SkipPageBounds(path...), parquet.SkipPageStatistics(path...))
	}
	f.writer = parquet.NewGenericWriter[table](f, options...)
	return f, nil
}

// Write is for the library.
func (f *file) Write(p []byte) (int, error) {
	n, err := f.out.WriteAt(p, f.size)
	f.out.StartWriteback(f.size, int64(n))
	f.size += int64(n)
	return n, err
}

// add writes rows until they end or the file weighs limit, and gives the rest.
func (f *file) add(data []byte, limit int64) (rest []byte, err error) {
	const maxRows = 256 // at a time, so that the values stay in the processor's cache
	for rest = data; len(rest) > 0 && f.weight < limit && len(f.pending[offsetColumn]) < maxRows; f.rows++ {
		var weight int64
		weight, rest = f.pending.take(rest)
		f.weight += weight
	}
	offsets := f.pending[offsetColumn]
	if f.last = offsets[len(offsets)-1].Int64(); f.rows == int64(len(offsets)) {
		f.first = offsets[0].Int64()
	}
	for i, column := range f.writer.ColumnWriters() {
		if _, err := column.WriteRowValues(f.pending[i]); err != nil {
			return nil, err
		}
		f.pending[i] = f.pending[i][:0]
	}
	if f.grouped += int64(len(data) - len(rest)); f.grouped >= groupBytes {
		f.grouped, err = 0, f.writer.Flush()
	}
	return rest, err
}

// finish makes the file whole and durable, under its hidden name.
func (f *file) finish() error {
	err := f.writer.Close()
	if err == nil {
		err = f.out.Sync()
	}
	return errors.Join(err, f.out.Close())
}
