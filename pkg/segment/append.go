package segment

import (
	"context"
	"errors"
	"fmt"
	"math"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/segfile"
)

const maxIndexBytes = 10<<20 - 2*index.TimeEntrySize // a broker's segment.index.bytes, less the last entry

// writer is the state that only the writing goroutine touches.
type writer struct {
	log       vfs.File
	attr      vfs.Attr
	size      int64
	end       int64
	indexes   derive.Indexes
	aborts    index.Aborts
	stored    map[string]int       // by suffix: the bytes of an index that are on disk; −1 to rewrite it
	txns      *derive.Transactions // read from the directory when first needed
	synced    bool
	inherited bool  // from a writer that may have died with any of the files unsynced
	indexed   int64 // the size at which all indexes were last stored
	writeback writeback
	encoded   []byte
	torn      error // a tail after which nothing may be appended
	broken    error // a failure after which the files' state is unknown
}

func (s *Segment) writable() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch v := &s.view; {
	case v.closed:
		return fmt.Errorf("%s: %w", v.file.Path, ErrClosed)
	case s.w == nil:
		return fmt.Errorf("%s: opened read-only: %w", v.file.Path, ErrSealed)
	}
	return s.w.broken
}

// publish shows the writer's state to readers.
func (s *Segment) publish(sealed bool) {
	w := s.w
	s.mu.Lock()
	defer s.mu.Unlock()
	v := &s.view
	v.file.Size, v.end, v.maxTimestamp, v.sealed = w.size, w.end, w.indexes.Largest.Timestamp, sealed
	v.offsets, v.times = w.indexes.Offsets.Data, w.indexes.Times.Data
}

// Append writes a batch as magic 2 and returns its position. Its offsets must
// lie above the segment's last. The first batch is indexed, and then every one
// that starts more than indexIntervalBytes after the last entry. A failed append
// leaves the segment as it was.
func (s *Segment) Append(b batch.Batch, indexIntervalBytes int64) (position int64, err error) {
	if err := s.writable(); err != nil {
		return 0, err
	}
	if s.w.encoded, err = b.Encode(s.w.encoded[:0]); err != nil {
		return 0, err
	}
	return s.AppendUnchecked(s.w.encoded, indexIntervalBytes)
}

// AppendRaw is Append for encoded batches of any magic, in one write. It refuses
// all of them if one's records disagree with its header. The caller vouches for
// their checksums.
func (s *Segment) AppendRaw(batches []byte, indexIntervalBytes int64) (position int64, err error) {
	var d batch.Decoder
	var h batch.Header
	for at := int64(0); h.Parse(batches[at:]) == nil && h.Size <= int64(len(batches))-at; at += h.Size {
		if err := d.Check(batches[at:]); err != nil {
			return 0, fmt.Errorf("%s: the batch at position %d of those given: %w", s.path(layout.Log), at, err)
		}
	}
	return s.AppendUnchecked(batches, indexIntervalBytes)
}

// AppendUnchecked is AppendRaw for batches that the caller has just encoded or
// checked. It reads only their headers.
func (s *Segment) AppendUnchecked(batches []byte, indexIntervalBytes int64) (position int64, err error) {
	if err := s.writable(); err != nil {
		return 0, err
	}
	w := s.w
	if s.IsSealed() {
		return 0, fmt.Errorf("%s: %w", s.view.file.Path, ErrSealed)
	}
	if w.torn != nil {
		return 0, w.torn
	}
	indexes := w.indexes
	end, transactional, err := s.admit(batches, &indexes, max(indexIntervalBytes, 0))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", s.view.file.Path, err)
	}
	if transactional && w.txns == nil {
		if w.txns, _, err = segfile.ReplayTransactions(context.Background(), vfs.Host, s.dir, s.base); err != nil {
			return 0, err
		}
	}
	position, w.synced = w.size, false
	if _, err := w.log.WriteAt(batches, position); err != nil {
		w.broken = w.log.Truncate(position)
		return 0, errors.Join(err, w.broken)
	}
	if transactional {
		w.followTransactions(batches)
	}
	w.indexes, w.end, w.size = indexes, end, position+int64(len(batches))
	w.writeback.follow(w.log, w.size)
	s.publish(false)
	return position, nil
}

// admit checks the batches' framing and offsets, and adds them to indexes.
func (s *Segment) admit(batches []byte, indexes *derive.Indexes, interval int64) (end int64, transactional bool, err error) {
	var h batch.Header
	end = s.w.end
	for position := s.w.size; len(batches) > 0; batches, position = batches[h.Size:], position+h.Size {
		switch err := h.Parse(batches); {
		case err != nil:
			return 0, false, err
		case h.Size > int64(len(batches)):
			return 0, false, errors.New("the last batch is cut short")
		case h.BaseOffset < end || h.LastOffset < h.BaseOffset || h.LastOffset == math.MaxInt64:
			return 0, false, fmt.Errorf("offsets %d to %d cannot follow %d", h.BaseOffset, h.LastOffset, end-1)
		case h.LastOffset-s.base > math.MaxInt32 || position+h.Size > math.MaxInt32 ||
			max(len(indexes.Offsets.Data), len(indexes.Times.Data)) > maxIndexBytes:
			return 0, false, ErrFull
		}
		if position == 0 {
			indexes.Add(&h, position, -1)
		} else {
			indexes.Add(&h, position, interval)
		}
		end, transactional = h.LastOffset+1, transactional || h.Attributes.Has(batch.Transactional)
	}
	return end, transactional, nil
}

func (w *writer) followTransactions(batches []byte) {
	var h batch.Header
	var d batch.Decoder
	for ; h.Parse(batches) == nil; batches = batches[h.Size:] {
		if abort, ok := w.txns.Add(&h, d.Marker(batches)); ok {
			w.aborts.Append(abort)
		}
	}
}
