// Package segfile reads one segment as package chain resolves it, from any place
// that its indexes name.
//
// An index is only ever a hint here: each entry is held against the log before
// it is used, and one that does not hold up costs a scan, not a wrong answer.
package segfile

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"strings"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
)

// Ref names a segment.
type Ref struct {
	Source  source.Tree
	Path    string
	Base    int64 // scan.UnknownBase if the name does not tell; it has no indexes then
	Ceiling int64 // the next segment's base offset; 0 if there is none
	// Beside is the rest of its partition, as far as that is known.
	Beside *evidence.Partition
	// Shifted means that batches have moved since its indexes were written.
	Shifted bool
	// Cut means that a plan may have ended it, or the log, on purpose.
	Cut     bool
	indexed string // the log whose name its indexes bear, if not Path
}

// Refs names the segments of a partition.
func Refs(p *evidence.Partition) []Ref {
	l := p.Listing
	refs := make([]Ref, len(l.Segments))
	dir := strings.TrimSuffix(layout.Path(l.Dir, 0, layout.Log), layout.Name(0, layout.Log)) // cleaned once for all
	for i, base := range l.Segments {
		refs[i] = Ref{Source: l.Source, Path: dir + layout.Name(base, layout.Log), Base: base, Beside: p}
		if i > 0 {
			refs[i-1].Ceiling = base
		}
	}
	return refs
}

// RefOf names a log file by itself.
func RefOf(t source.Tree, path string) Ref {
	if base, suffix, ok := layout.Parse(filepath.Base(path)); ok && suffix == layout.Log {
		return Ref{Source: t, Path: path, Base: base}
	}
	return Ref{Source: t, Path: path, Base: scan.UnknownBase}
}

// Sidecar is the path of the segment's file with that suffix.
func (r Ref) Sidecar(suffix string) string {
	return strings.TrimSuffix(cmp.Or(r.indexed, r.Path), layout.Log) + suffix
}

// File is an open segment. Its methods may be called concurrently.
type File struct {
	Ref
	Log      io.ReaderAt
	Size     int64
	Offsets  evidence.Table
	Times    evidence.Table
	MaxBytes int64 // the limit on decoding; 0 for the default
	// Growing means that it is being written, so that its end proves nothing.
	Growing bool
	verdict *verdict
	file    source.File
	closers []io.Closer
}

// Open opens a segment and its offset and time indexes. The indexes go first,
// so that beside a writer they describe no more than the log holds.
func Open(ctx context.Context, ref Ref) (_ *File, err error) {
	f := &File{Ref: ref, Offsets: evidence.Table{Missing: true}, Times: evidence.Table{Missing: true}, verdict: new(verdict)}
	defer func() {
		if err != nil {
			f.Close()
		}
	}()
	if ref.Base != scan.UnknownBase && strings.HasSuffix(ref.Path, layout.Log) {
		if f.Offsets, err = f.openTable(layout.Index, index.OffsetEntrySize); err != nil {
			return nil, err
		}
		if f.Times, err = f.openTable(layout.TimeIndex, index.TimeEntrySize); err != nil {
			return nil, err
		}
	}
	log, size, err := ref.Source.Open(ref.Path)
	if err != nil {
		return nil, err
	}
	f.file, f.Log, f.Size, f.closers = log, source.Cancellable(ctx, log), size, append(f.closers, log)
	return f, nil
}

func (f *File) openTable(suffix string, entrySize int) (evidence.Table, error) {
	t, closer, err := evidence.OpenTable(f.Source, f.Sidecar(suffix), entrySize)
	if closer != nil {
		f.closers = append(f.closers, closer)
	}
	return t, err
}

// CurrentSize is the size that a writer has brought the open log to by now.
func (f *File) CurrentSize() (int64, error) {
	info, err := f.file.Stat()
	return info.Size, err
}

// Close releases the files. They were only read, so nothing can be lost.
func (f *File) Close() {
	for _, c := range f.closers {
		_ = c.Close()
	}
	f.closers = nil
}
