package offsets

import (
	"context"
	"fmt"
	"math"
	"slices"

	"logtool/pkg/internal/schema"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// entry is a commit, or with no value a tombstone. Values are decoded last, since
// nearly all are overruled.
type entry struct {
	offset, timestamp int64 // of its record
	value             []byte
}

// slot is the history of one group's offset in one partition.
type slot struct {
	schema.GroupKey
	now       *entry // what counts at the moment asked for
	later     *entry // the first that came to count after it
	unordered bool   // the moment's entry lies after that one
}

// history is one replica, replayed up to a moment.
type history struct {
	Options
	at    int64
	slots map[string]*slot          // by schema.CommitName; nil for another group's
	open  map[int64]map[*slot]entry // transactions, by producer
	kinds map[kind]bool             // whether such a group exists
	// undecided is what was open at the moment, and has ended since.
	undecided []pending

	gaps
}

type kind struct{ group, name string }

type pending struct {
	*slot
	entry
}

func replay(ctx context.Context, log *opened, options Options) (*history, error) {
	h := &history{
		Options: options, at: math.MaxInt64,
		slots: map[string]*slot{}, open: map[int64]map[*slot]entry{}, kinds: map[kind]bool{},
	}
	if options.At != nil {
		h.at = *options.At
	}
	if err := h.begin(log); err != nil {
		return nil, err
	}
	c := log.Read(ctx, logview.Reading{From: log.Start})
	defer c.Close()
	decoder := batch.Decoder{MaxBytes: log.MaxBytes}
	for c.Next() {
		it := c.Item()
		if it.Kind != scan.Intact {
			h.lose(h.next, it.Corruption(c.Path()))
			continue
		}
		h.loseAccepted(it.LastOffset)
		data, err := c.Bytes()
		if err != nil {
			return nil, err
		}
		for _ = decoder.Reset(data); decoder.Next(); { // Err has it
			h.record(&it.Header, decoder.Record())
		}
		if err := segfile.DecodeError(c.Path(), it, decoder.Err()); segfile.IsDamage(err) {
			h.lose(it.LastOffset+1, err)
		} else if err != nil {
			return nil, err
		}
	}
	h.end(c.Offset())
	return h, c.Err()
}

func (h *history) record(header *batch.Header, r *batch.Record) {
	late := r.Timestamp > h.at
	h.reach(r, late)
	if header.Attributes.Has(batch.Control) {
		h.endTransaction(header.ProducerID, r.ControlType(), late)
		return
	}
	s, err := h.slotOf(r, late)
	if err != nil {
		h.lose(h.next, fmt.Errorf("%s: the record at offset %d cannot be read: %w", h.path, r.Offset, err))
	}
	e := entry{r.Offset, r.Timestamp, r.Value}
	switch {
	case s == nil:
	case r.Value == nil:
		s.apply(e, late)
		for _, txn := range h.open {
			if !late {
				delete(txn, s)
			}
		}
	case header.Attributes.Has(batch.Transactional):
		if h.open[header.ProducerID] == nil {
			h.open[header.ProducerID] = map[*slot]entry{}
		}
		if txn := h.open[header.ProducerID]; !late || txn[s].value == nil {
			e.value = slices.Clone(e.value)
			txn[s] = e
		}
	default:
		s.apply(e, late)
	}
}

// slotOf finds the slot of a commit. It takes in any other record, and gives nil.
func (h *history) slotOf(r *batch.Record, late bool) (*slot, error) {
	name := schema.CommitName(r.Key)
	if s, known := h.slots[string(name)]; known {
		return s, nil
	}
	key, err := schema.DecodeGroupKey(r.Key)
	var s *slot
	switch wanted := h.Group == "" || key.Group == h.Group; {
	case key.Commit:
		const lengthsAndPartition = 2 + 2 + 4
		name = name[:lengthsAndPartition+len(key.Group)+len(key.Topic)] // a broker reads no further
		if s = h.slots[string(name)]; s == nil && wanted {
			s = &slot{GroupKey: key}
		}
		h.slots[string(name)] = s
	case key.Kind != "" && wanted:
		k := kind{key.Group, key.Kind}
		h.kinds[k] = late && h.kinds[k] || !late && r.Value != nil
	}
	return s, err
}

func (h *history) endTransaction(producer int64, marker batch.ControlType, late bool) {
	if marker != batch.Commit && marker != batch.Abort {
		return
	}
	for s, e := range h.open[producer] {
		if late && e.timestamp <= h.at {
			h.undecided = append(h.undecided, pending{s, e})
		}
		if marker == batch.Commit {
			s.apply(e, late)
		}
	}
	delete(h.open, producer)
}

// apply takes in an entry that has come to count. Its value is only lent.
func (s *slot) apply(e entry, late bool) {
	switch {
	case late && s.later == nil:
		s.later = &entry{e.offset, e.timestamp, slices.Clone(e.value)}
	case late:
	case s.now == nil || e.offset > s.now.offset:
		s.now, s.unordered = &entry{e.offset, e.timestamp, slices.Clone(e.value)}, s.later != nil
	}
}
