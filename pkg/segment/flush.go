package segment

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// Flush syncs the log, then writes and syncs its indexes. After a failure the
// segment takes no more writes: the kernel may have dropped what it could not
// write, and a second sync would not say so.
func (s *Segment) Flush() error { return s.flush(true) }

// Sync makes as much durable as Flush does, in fewer writes: it lets the offset
// and time indexes, which OpenActive can extend, fall a little behind.
func (s *Segment) Sync() error { return s.flush(s.w != nil && s.w.size-s.w.indexed >= sparseTail) }

func (s *Segment) flush(all bool) error {
	if s.w == nil && !s.snapshot().closed {
		return nil
	}
	if err := s.writable(); err != nil {
		return err
	}
	w := s.w
	if !w.synced {
		w.broken, w.synced = w.log.Sync(), true
	}
	if w.inherited && w.broken == nil {
		w.broken, w.inherited = s.syncInherited(), false
	}
	for i, data := range [][]byte{w.aborts.Data, w.indexes.Times.Data, w.indexes.Offsets.Data} {
		if suffix := layout.Indexes[i]; w.broken == nil && (all || suffix == layout.TxnIndex) {
			w.broken = s.store(suffix, data)
		}
	}
	if all {
		w.indexed = w.size
	}
	return w.broken
}

// syncInherited syncs the index entries and the names that were found on opening.
func (s *Segment) syncInherited() error {
	for _, suffix := range []string{layout.TimeIndex, layout.Index} { // the third is only ever replaced
		if s.w.stored[suffix] < 0 {
			continue
		}
		if err := vfs.SyncFile(s.path(suffix)); err != nil && !source.Missing(err) {
			return err
		}
	}
	return vfs.SyncDir(s.dir)
}

// store brings one index file up to date.
func (s *Segment) store(suffix string, data []byte) error {
	stored, path := s.w.stored[suffix], s.path(suffix)
	s.w.stored[suffix] = len(data)
	switch {
	case stored == len(data):
		return nil
	case suffix == layout.TxnIndex && len(data) == 0:
		return errors.Join(vfs.Remove(path), vfs.SyncDir(s.dir))
	case stored < 0 || suffix == layout.TxnIndex: // half an entry of that one could pass for a whole
		state, err := layout.MakeStateDir(s.dir)
		if err != nil {
			return err
		}
		return vfs.Replace(path, filepath.Join(state, "new-index"), bytes.NewReader(data), s.w.attr)
	}
	f, err := vfs.Host.OpenFile(path, os.O_RDWR)
	if err != nil {
		return err
	}
	if _, err = f.WriteAt(data[stored:], int64(stored)); err == nil {
		err = f.Sync()
	} else {
		err = errors.Join(err, f.Truncate(int64(stored)))
	}
	return errors.Join(err, f.Close())
}

// Seal ends the time index with the largest timestamp, syncs, and makes the
// segment reject appends.
func (s *Segment) Seal() error {
	if s.w == nil {
		return s.Flush()
	}
	if err := s.writable(); err != nil {
		return err
	}
	s.w.indexes.Seal()
	s.publish(true)
	return s.Flush()
}

// Roll seals the segment and creates the one that follows it, which takes over
// the open transactions. The caller still closes s. If the new segment cannot be
// made, s takes appends as before.
func (s *Segment) Roll(baseOffset int64) (*Segment, error) {
	if err := s.writable(); err != nil {
		return nil, err
	}
	if baseOffset < s.w.end {
		return nil, errors.New(s.String() + ": the next segment cannot start inside it")
	}
	if err := s.Seal(); err != nil {
		return nil, err
	}
	next, err := create(s.name, s.dir, baseOffset, s.w.attr)
	if err != nil {
		s.publish(false)
		return nil, err
	}
	next.w.txns, s.w.txns = s.w.txns, nil
	return next, nil
}
