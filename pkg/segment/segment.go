// Package segment reads and writes one Kafka log segment with its three indexes.
//
// A segment is the file BASE.log, a series of batches (see package batch), with
// BASE.index, BASE.timeindex and, if a transaction was aborted in it,
// BASE.txnindex (see package index). BASE is the lowest offset that it may hold,
// in 20 digits. An offset is Kafka's record number; a position is a byte in a file.
//
// Append hands a batch to the kernel at once, but nothing is durable before
// Sync, Flush, Seal, Roll or Close. Index entries wait in memory until then and
// are written after the log is synced, so no entry on disk ever points at bytes
// that a power cut could take. That is what lets OpenActive check only the tail.
//
// One goroutine may write to a Segment while any number read it. The package
// takes no lock; package partition does.
package segment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"sync"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/segfile"
)

// CorruptionError says which bytes of which file are damaged, and how.
type CorruptionError = batch.CorruptionError

// Errors of a Segment.
var (
	ErrSealed = errors.New("the segment is sealed")
	ErrClosed = errors.New("the segment is closed")
	// ErrFull means that a batch needs a new segment: its position or offset
	// would outgrow 31 bits, or an index the size that a broker allows.
	ErrFull = errors.New("the segment is full")
)

// Segment is an open segment.
type Segment struct {
	name string // the directory as it was given
	dir  string
	base int64
	w    *writer // nil if read-only
	cut  *Cut

	mu   sync.Mutex // guards view, and is never held across I/O
	view view
}

// view is what readers see.
type view struct {
	file         segfile.File
	offsets      []byte // of a writable segment, whose indexes are in memory
	times        []byte
	end          int64
	maxTimestamp int64
	ragged       bool // damage follows the last batch
	sealed       bool
	closed       bool
}

// Open opens a segment read-only and sealed. It reads only the last index
// entries and the batches after them, unless an index is missing or unsound.
func Open(dir string, baseOffset int64) (*Segment, error) {
	abs, err := vfs.Abs(dir)
	if err := cmp.Or(checkBase(baseOffset), err); err != nil {
		return nil, err
	}
	f, err := segfile.Open(context.Background(), segfile.Ref{Source: mount.Tree, Path: layout.Path(abs, baseOffset, layout.Log), Base: baseOffset})
	if err != nil {
		return nil, err
	}
	ends, err := f.Ends()
	if err != nil {
		f.Close()
		return nil, err
	}
	v := view{file: *f, end: ends.End, maxTimestamp: ends.MaxTimestamp, ragged: ends.Damage != nil && ends.Position < f.Size, sealed: true}
	return &Segment{name: dir, dir: abs, base: baseOffset, view: v}, nil
}

func checkBase(offset int64) error {
	if offset < 0 {
		return fmt.Errorf("a base offset cannot be %d", offset)
	}
	return nil
}

func (s *Segment) snapshot() view {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.view
}

// Dir is the directory that holds the segment.
func (s *Segment) Dir() string { return s.name }

// BaseOffset is the offset in the segment's name.
func (s *Segment) BaseOffset() int64 { return s.base }

// LastOffset is the last offset that the segment holds; BaseOffset − 1 if it is empty.
func (s *Segment) LastOffset() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.view.end - 1
}

// SizeBytes is the size of the log file.
func (s *Segment) SizeBytes() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.view.file.Size
}

// MaxTimestamp is the largest timestamp of any batch: −1 if none has one, and
// math.MinInt64 if the segment is empty.
func (s *Segment) MaxTimestamp() int64 {
	if v := s.snapshot(); v.end > s.base {
		return v.maxTimestamp
	}
	return math.MinInt64
}

// IsSealed reports whether the segment rejects appends.
func (s *Segment) IsSealed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.view.sealed
}

// TxnIndexPath is the path of the transaction index, which need not exist.
func (s *Segment) TxnIndexPath() string { return s.path(layout.TxnIndex) }

// LeaderEpochCheckpointPath is the path of the partition's one epoch checkpoint.
func (s *Segment) LeaderEpochCheckpointPath() string {
	return filepath.Join(s.dir, checkpoint.EpochFile)
}

func (s *Segment) path(suffix string) string { return layout.Path(s.dir, s.base, suffix) }

// String describes the segment in one line.
func (s *Segment) String() string {
	v, state := s.snapshot(), "active"
	if v.sealed {
		state = "sealed"
	}
	if v.end == s.base {
		return fmt.Sprintf("%s: no offsets, %d bytes, %s", v.file.Path, v.file.Size, state)
	}
	return fmt.Sprintf("%s: offsets %d to %d, %d bytes, %s", v.file.Path, s.base, v.end-1, v.file.Size, state)
}

// Close releases the files. A writable segment is sealed and synced first, as a
// broker's is at a clean stop. Closing twice does nothing.
func (s *Segment) Close() (err error) {
	v := s.snapshot()
	if v.closed {
		return nil
	}
	if s.w != nil && s.w.torn == nil {
		err = s.Seal()
	}
	s.mu.Lock()
	s.view.closed = true
	s.mu.Unlock()
	if v.file.Close(); s.w != nil {
		s.w.writeback.wait()
		err = errors.Join(err, s.w.log.Close())
	}
	return err
}
