package columnar

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"logtool/pkg/internal/source"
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

var errColumn = errors.New("its column of offsets is damaged, or was written by another program")

// readOffsets reads only the form that create writes. The library's reader takes any,
// and trusts the positions and sizes that it meets.
func readOffsets(path string, yield func(int64) bool) error {
	in, size, err := vfs.Host.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	footer, err := readFooter(in, path, size)
	if err != nil {
		return err
	}
	var rows int64
	for _, group := range footer.RowGroups {
		i := slices.IndexFunc(group.Columns, func(c format.ColumnChunk) bool { return slices.Equal(c.MetaData.PathInSchema, []string{"offset"}) })
		if i < 0 {
			return errors.New("it has no column of offsets")
		}
		c := &group.Columns[i].MetaData
		if c.Type != format.Int64 || c.Codec != format.Snappy || min(c.DataPageOffset, c.TotalCompressedSize) < 0 || c.TotalCompressedSize > size-c.DataPageOffset {
			return errColumn
		}
		pages, err := source.ReadRange(in, path, c.DataPageOffset, c.TotalCompressedSize)
		for err == nil && len(pages) > 0 {
			var values []byte
			values, pages, err = nextPage(pages)
			for value := range slices.Chunk(values, 8) {
				if rows++; !yield(int64(binary.LittleEndian.Uint64(value))) {
					return nil
				}
			}
		}
		if err != nil {
			return err
		}
	}
	if rows != footer.NumRows { // or the file could be replaced by one that lacks the rest
		return errColumn
	}
	return nil
}

func readFooter(in io.ReaderAt, path string, size int64) (*format.FileMetaData, error) {
	const trailerBytes = 8 // the footer's length, and the magic
	trailer, err := source.ReadRange(in, path, max(size-trailerBytes, 0), min(size, trailerBytes))
	if err != nil {
		return nil, err
	} else if len(trailer) < trailerBytes || string(trailer[4:]) != "PAR1" {
		return nil, errors.New("it does not end as a Parquet file does")
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	if length > size-trailerBytes {
		return nil, errors.New("its footer is longer than the file")
	}
	data, err := source.ReadRange(in, path, size-trailerBytes-length, length)
	if err != nil {
		return nil, err
	}
	footer := new(format.FileMetaData)
	return footer, thrift.Unmarshal(new(thrift.CompactProtocol), data, footer)
}

// nextPage unpacks the first of a column's pages.
func nextPage(pages []byte) (values, rest []byte, err error) {
	const maxRatio = 22 // Snappy's longest copy makes 64 bytes of 3
	var h format.PageHeader
	r := new(thrift.CompactProtocol).NewReaderFromBytes(pages)
	if thrift.NewDecoder(r).Decode(&h) != nil {
		return nil, nil, errColumn
	}
	rest, about := pages[r.BytesRead():], h.DataPageHeader.V
	if h.Type != format.DataPage || about.Encoding != format.Plain || h.CompressedPageSize < 0 || int(h.CompressedPageSize) > len(rest) {
		return nil, nil, errColumn
	}
	packed, rest := rest[:h.CompressedPageSize], rest[h.CompressedPageSize:]
	size, err := s2.DecodedLen(packed)
	if err != nil || size != 8*int(about.NumValues) || size > maxRatio*len(packed) || h.CRC != 0 && uint32(h.CRC) != crc32.ChecksumIEEE(packed) {
		return nil, nil, errColumn
	}
	if values, err = s2.Decode(nil, packed); err != nil {
		return nil, nil, errColumn
	}
	return values, rest, nil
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
