package segment

import (
	"bytes"
	"cmp"
	"math"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
)

// TruncateToRelative removes every batch that holds an offset of BaseOffset +
// rel or above, from the log and from all indexes, syncs, and leaves the segment
// unsealed. The bytes are not kept. It must not run beside readers.
func (s *Segment) TruncateToRelative(rel int64) error {
	if err := s.writable(); err != nil {
		return err
	}
	w := s.w
	if rel >= w.end-s.base && w.torn == nil {
		s.publish(false)
		return s.Flush() // a cut that was interrupted may not be durable yet
	}
	offset := s.base + max(min(rel, w.end-s.base), 0)
	position, err := s.positionOf(offset)
	if err != nil {
		return err
	}
	if w.broken = s.cutIndexes(offset); w.broken != nil {
		return w.broken
	}
	w.size, w.synced, w.torn, w.txns, w.writeback.end = position, false, nil, nil, min(w.writeback.end, position)
	if w.broken = cmp.Or(w.log.Truncate(position), s.reindex(w.indexes.Offsets)); w.broken != nil {
		return w.broken
	}
	w.aborts.Data = bytes.Clone(w.aborts.Data[:w.aborts.Before(w.end)*index.AbortEntrySize])
	w.stored = map[string]int{layout.Index: 0, layout.TimeIndex: -1, layout.TxnIndex: -1}
	s.publish(false)
	return s.Flush()
}

// cutIndexes leaves no entry on disk that would tell of a loss once offset is gone.
// With the offset index empty first, a crash leaves the rest to be rebuilt.
func (s *Segment) cutIndexes(offset int64) error {
	for _, suffix := range []string{layout.Index, layout.TimeIndex} {
		if err := vfs.Cut(s.path(suffix), 0); err != nil {
			return err
		}
	}
	if kept := s.w.aborts.Before(offset) * index.AbortEntrySize; kept < s.w.stored[layout.TxnIndex] {
		return s.store(layout.TxnIndex, s.w.aborts.Data[:kept])
	}
	return nil
}

// positionOf is the end of the last intact batch that lies wholly below offset.
func (s *Segment) positionOf(offset int64) (position int64, err error) {
	f, _, err := s.reading()
	if err != nil {
		return 0, err
	}
	place, err := f.Locate(offset)
	if err != nil {
		return 0, err
	}
	scanner := f.ScanFrom(place, scan.Options{})
	defer scanner.Close()
	for position = place.Position; scanner.Next(); {
		if it := scanner.Item(); it.Kind == scan.Intact && it.LastOffset >= offset {
			break
		} else if it.Kind == scan.Intact {
			position = it.End()
		}
	}
	return position, scanner.Err()
}

// reindex derives both indexes anew, with entries at the positions that old has.
func (s *Segment) reindex(old index.Offsets) error {
	w, file := s.w, s.snapshot().file
	file.Size = w.size
	scanner := file.Scan(scan.Options{})
	defer scanner.Close()
	w.indexes, w.end = derive.NewIndexes(s.base), s.base
	for next := 0; scanner.Next(); {
		it, interval := scanner.Item(), int64(math.MaxInt64)
		if it.Kind != scan.Intact {
			if it.End() == w.size && w.torn == nil { // new batches would take its offsets
				w.torn = it.Corruption(file.Path)
			}
			continue
		}
		for ; next < old.Len() && old.At(next).Position <= it.Position; next++ {
			interval = -1
		}
		w.indexes.Add(&it.Header, it.Position, interval)
		w.end = it.LastOffset + 1
	}
	return scanner.Err()
}
