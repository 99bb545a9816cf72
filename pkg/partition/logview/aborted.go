package logview

import (
	"context"

	"logtool/pkg/internal/layout"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// aborts holds, by producer, the aborts that a reader has not passed yet.
type aborts map[int64][]index.Abort

func (a aborts) add(abort index.Abort) { a[abort.ProducerID] = append(a[abort.ProducerID], abort) }

// cover reports whether a batch is aborted. Batches must be asked in order.
func (a aborts) cover(h *batch.Header) bool {
	queue := a[h.ProducerID]
	for len(queue) > 0 && queue[0].LastOffset < h.BaseOffset {
		queue = queue[1:]
	}
	if len(queue) == 0 {
		delete(a, h.ProducerID)
		return false
	}
	a[h.ProducerID] = queue
	return queue[0].FirstOffset <= h.BaseOffset && !h.Attributes.Has(batch.Control)
}

// AbortIndex tells from the transaction indexes which batches were aborted.
type AbortIndex struct {
	unread []segfile.Ref
	stable int64 // every abort that begins below this is loaded
	aborts aborts
}

// AbortIndex serves the batches from offset on. One file of a partition is
// served by its neighbours' indexes too.
func (l *Log) AbortIndex(from int64) *AbortIndex {
	x := &AbortIndex{unread: l.Segments, aborts: aborts{}}
	if l.File != "" && l.Segments[0].Base != scan.UnknownBase {
		if files, err := evidence.Around(l.Source, l.Dir); err == nil {
			x.unread, from = segfile.Refs(files), l.Segments[0].Base
		}
	}
	for len(x.unread) > 0 && x.unread[0].Ceiling > 0 && x.unread[0].Ceiling <= from {
		x.unread = x.unread[1:]
	}
	return x
}

// Aborted reports whether a batch was aborted. Batches must be asked in order.
func (x *AbortIndex) Aborted(h *batch.Header) (bool, error) {
	if x == nil || !h.Attributes.Has(batch.Transactional) {
		return false, nil
	}
	for ; x.stable <= h.BaseOffset && len(x.unread) > 0; x.unread = x.unread[1:] {
		w, err := evidence.Aborts(x.unread[0].Source, x.unread[0].Sidecar(layout.TxnIndex))
		if err != nil {
			return false, err
		}
		entries := w.Claims
		for i := range entries.Len() {
			x.aborts.add(entries.At(i))
			x.stable = entries.At(i).LastStableOffset
		}
	}
	return x.aborts.cover(h), nil
}

// Scout reads ahead of a read_committed reader until the transactions around
// its place have ended. It goes by the markers, so it needs no index. Close it.
type Scout struct {
	cursor *Cursor
	from   int64
	state  *derive.Transactions
	aborts aborts
	// Damage is the first that the scout met: a marker may have been lost in it.
	Damage *batch.CorruptionError
}

// Scout serves a reader with the same Reading.
func (l *Log) Scout(ctx context.Context, how Reading) (*Scout, error) {
	whole := l
	if l.File != "" && l.Segments[0].Base != scan.UnknownBase {
		p := l.Partition
		p.File, how.From = "", max(how.From, l.Start)
		var err error
		if whole, err = Open(p, new(evidence.LogDir)); err != nil {
			return nil, err
		}
	}
	snapshot, err := evidence.NewestSnapshot(whole.Listing, how.From)
	from := how.From
	how.From = max(snapshot.Offset, 0)
	return &Scout{cursor: whole.Read(ctx, how), from: from, state: derive.WithOpen(derive.InSnapshot(snapshot.Claims)), aborts: aborts{}}, err
}

// Decide reports whether a batch lies below the last stable offset, and if so
// whether it was aborted. Batches must be asked in order.
func (s *Scout) Decide(h *batch.Header) (stable, aborted bool, err error) {
	for c := s.cursor; s.state.Stable(c.Offset()) <= h.BaseOffset; {
		if !c.Next() {
			return false, false, c.Err()
		}
		if it := c.Item(); it.Kind != scan.Intact {
			if s.Damage == nil {
				s.Damage = it.Corruption(c.Path())
			}
		} else if abort, ok := s.state.Add(&it.Header, it.Marker); ok && abort.LastOffset >= s.from {
			s.aborts.add(abort)
		}
	}
	return true, h.Attributes.Has(batch.Transactional) && s.aborts.cover(h), nil
}

// Close releases the scout's segment.
func (s *Scout) Close() { s.cursor.Close() }
