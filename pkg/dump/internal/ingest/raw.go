package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
)

// Raw is batches as stored, each of which is checked.
var Raw = &Format{false, func(e *encoder) parser {
	return &rawParser{encoder: e, decoder: batch.Decoder{MaxBytes: e.in.MaxBatchBytes}}
}}

type rawParser struct {
	*encoder
	decoder  batch.Decoder
	pending  []byte
	position int64
	epoch    int32
	txns     derive.Transactions
}

func (p *rawParser) parse(data []byte) error {
	p.pending = append(growTwofold(p.pending, len(data)), data...)
	rest := p.pending
	for {
		var h batch.Header
		err := h.Parse(rest)
		if err != nil && len(rest) < batch.HeaderSize {
			break
		}
		if limit := cmp.Or(p.in.MaxBatchBytes, batch.DefaultMaxBytes); err != nil {
			err = fmt.Errorf("%w; raw input is what dump --format raw prints", err)
		} else if h.Size > limit {
			err = fmt.Errorf("a batch of %d bytes is %w of %d", h.Size, batch.ErrTooLarge, limit)
		} else if h.Size > int64(len(rest)) {
			if len(rest) > hugeBytes && len(rest) == len(p.pending) { // so much has come that the length is worth believing
				p.pending = slices.Grow(p.pending, int(h.Size)-len(rest)+chunkBytes)
			}
			break
		} else {
			err = p.take(rest[:h.Size])
		}
		if err != nil {
			return fmt.Errorf("position %d of the input: %w", p.position, err)
		}
		rest, p.position = rest[h.Size:], p.position+h.Size
	}
	if len(rest) < len(p.pending) {
		p.pending = append(p.pending[:0], rest...)
	}
	return nil
}

func (p *rawParser) take(data []byte) error {
	var h batch.Header
	if err := h.Verify(data); err != nil {
		return err
	}
	if err := p.decoder.Check(data); err != nil {
		return err
	}
	if h = *p.decoder.Header(); p.in.LeaderEpoch != nil && h.Magic == 2 { // older formats have no epoch
		h.LeaderEpoch = *p.in.LeaderEpoch
		batch.Assign(data, h.BaseOffset, h.LeaderEpoch)
	}
	switch keep := p.in.KeepOffsets; {
	case h.Magic < 2 && !keep:
		return fmt.Errorf("a batch of magic %d cannot be given new offsets; add --keep-offsets", h.Magic)
	case h.LastOffset < h.BaseOffset:
		return errors.New("the batch's last offset lies below its first")
	case keep && h.LastOffset >= math.MaxInt64-1:
		return fmt.Errorf("offset %d leaves no room for another", h.LastOffset)
	case keep && h.BaseOffset < p.next:
		return fmt.Errorf("offsets must rise: the batch starts at %d, and the next free one is %d", h.BaseOffset, p.next)
	case keep && h.LeaderEpoch >= 0 && h.LeaderEpoch < p.epoch:
		return fmt.Errorf("leader epochs must not fall: %d follows %d", h.LeaderEpoch, p.epoch)
	case !keep:
		h.BaseOffset, h.LastOffset = p.next, p.next+h.LastOffset-h.BaseOffset
	}
	p.txns.Add(&h, p.decoder.Marker(data))
	p.next, p.epoch, p.filling = h.LastOffset+1, max(p.epoch, h.LeaderEpoch), append(p.filling, data...)
	return p.added(len(data))
}

func (p *rawParser) end(whole bool) error {
	for _, txn := range p.txns.Open() {
		p.in.Warn(fmt.Errorf("producer %d's transaction is left open, and read_committed consumers will stop at offset %d", txn.ProducerID, txn.FirstOffset))
	}
	if len(p.pending) == 0 {
		return nil
	}
	err := fmt.Errorf("position %d of the input: it ends %d bytes into a batch, which was not written", p.position, len(p.pending))
	if whole {
		return err
	}
	p.in.Warn(err)
	return nil
}
