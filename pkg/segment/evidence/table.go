package evidence

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sort"

	"logtool/pkg/internal/source"
)

// Table is an offset or time index, read an entry at a time.
type Table struct {
	Entries int // before any padding
	Missing bool
	Padded  bool // zeros follow the last entry
	Ragged  bool // the file ends inside an entry

	r         io.ReaderAt
	path      string
	entrySize int
	last      []byte
}

// TableOf is a table over entries in memory.
func TableOf(data []byte, entrySize int) Table {
	return Table{Entries: len(data) / entrySize, r: bytes.NewReader(data), entrySize: entrySize}
}

// OpenTable opens an index. One that is not there is Missing, with no closer.
func OpenTable(tree source.Tree, path string, entrySize int) (Table, io.Closer, error) {
	f, size, err := tree.Open(path)
	if source.Missing(err) {
		return Table{Missing: true}, nil, nil
	} else if err != nil {
		return Table{}, nil, err
	}
	t := Table{Entries: int(size / int64(entrySize)), Ragged: size%int64(entrySize) != 0, r: f, path: path, entrySize: entrySize}
	isZero := func(i int) bool {
		var readErr error
		t.last, readErr = t.entry(i)
		err = errors.Join(err, readErr)
		return !slices.ContainsFunc(t.last, func(b byte) bool { return b != 0 })
	}
	// The first entry may be all zeros; no other can.
	if t.Entries > 1 && isZero(t.Entries-1) {
		t.Padded = true
		if t.Entries = 1 + sort.Search(t.Entries-1, func(i int) bool { return isZero(i + 1) }); t.Entries == 1 && isZero(0) {
			t.Entries = 0
		}
		t.last = nil
	}
	return t, f, err
}

// Clean reports whether the file is there and holds whole entries and nothing else.
func (t Table) Clean() bool { return !t.Missing && !t.Padded && !t.Ragged }

// entry reads entry i; zeros if a broker has trimmed the file since it was opened.
func (t Table) entry(i int) ([]byte, error) {
	data := make([]byte, t.entrySize)
	if _, err := t.r.ReadAt(data, int64(i*t.entrySize)); err != nil && !errors.Is(err, io.EOF) {
		return data, err
	}
	return data, nil
}

// At reads entry i.
func (t Table) At(i int) ([]byte, error) {
	if i == t.Entries-1 && t.last != nil {
		return t.last, nil
	}
	return t.entry(i)
}

// Load reads all entries.
func (t Table) Load() ([]byte, error) {
	if t.Entries == 0 {
		return nil, nil
	}
	return source.ReadRange(t.r, t.path, 0, int64(t.Entries*t.entrySize))
}

// Floor is the number of the last entry that is not above, or −1.
func (t Table) Floor(above func(entry []byte) bool) (i int, err error) {
	i = sort.Search(t.Entries, func(i int) bool {
		data, readErr := t.At(i)
		err = errors.Join(err, readErr)
		return above(data)
	})
	return i - 1, err
}
