package partition

import (
	"context"

	"logtool/pkg/segment/batch"
)

// undecided is the outcome of a transaction that has no marker yet.
const undecided batch.ControlType = -1

// scout reads ahead of a reader for the markers of the transactions that it meets.
type scout struct {
	next    int64
	markers map[int64][]marker // by producer: those that the reader has not passed
	decoder batch.Decoder
}

type marker struct {
	offset  int64
	outcome batch.ControlType
}

// outcome is how a batch's transaction ended; Commit if it is part of none. Batches
// must be asked in order.
func (s *scout) outcome(ctx context.Context, p *Partition, b *batch.Batch) (_ batch.ControlType, err error) {
	if !b.Attributes.Has(batch.Transactional) {
		return batch.Commit, nil
	}
	id := b.ProducerID
	if ahead := s.markers[id]; len(ahead) > 1 && ahead[0].offset <= b.LastOffset {
		s.markers[id] = ahead[1:]
	} else if len(ahead) == 1 && ahead[0].offset <= b.LastOffset {
		delete(s.markers, id)
	}
	if b.Attributes.Has(batch.Control) || len(b.Records) == 0 { // it has nothing to hold back
		return batch.Commit, nil
	}
	for s.next = max(s.next, b.LastOffset+1); len(s.markers[id]) == 0; {
		if s.next >= p.HighWaterMark() {
			return undecided, nil
		}
		if s.next, err = p.scan(ctx, s.next, readBytes, s.take); err != nil {
			return undecided, err
		}
	}
	return s.markers[id][0].outcome, nil
}

func (s *scout) take(h *batch.Header, data []byte) (bool, error) {
	if !h.Attributes.Has(batch.Transactional) || !h.Attributes.Has(batch.Control) {
		return true, nil
	}
	if outcome := s.decoder.Marker(data); outcome == batch.Abort || outcome == batch.Commit {
		if s.markers == nil {
			s.markers = map[int64][]marker{}
		}
		s.markers[h.ProducerID] = append(s.markers[h.ProducerID], marker{h.LastOffset, outcome})
	}
	return true, s.decoder.Err()
}
