package mend

import (
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
)

// producerBand is more producer ids than a cluster ever issues. Adopted ones go
// into a band above the cluster's. They stay apart from each other, so each
// marker still ends its own transaction, and no producer here can have one.
const producerBand = 1_000_000_000_000_000

// Orphan is a partition from elsewhere, as it is to be in this cluster. It holds
// no batch: its logs are restamped, and its indexes derived, as they are written.
type Orphan struct {
	from       *check.Diagnosis
	shift      int64
	segments   []*orphanSegment
	end, bytes int64
	firstEpoch int64    // the offset of the first batch that has one; −1 if none does
	producers  bool     // some batch has one
	markers    []string // what each new one is, in words
	ledger     []checkpoint.Decision
	derived    sidecars // of the segment that was last asked for
	// TopicID is the one that it had, if any.
	TopicID  string
	Warnings []string
}

type orphanSegment struct {
	base, end, newest int64
	log               plan.Content
	open              []derive.Transaction // at its start
	aborts            bool
}

// sidecars are one segment's indexes, by suffix.
type sidecars struct {
	of   *orphanSegment
	data map[string][]byte
}

// Unfit lists what keeps a partition from being adopted: all that casts doubt
// on its batches. The other files are made anew.
func Unfit(d *check.Diagnosis) ([]Told, error) {
	remade := []string{check.IndexMissing, check.IndexWrong, check.IndexPadded, check.SnapshotWrong, check.EpochsWrong, check.TopicIDWrong, check.Unassigned, check.Ownership}
	return newDraft(d, 0).tell(slices.DeleteFunc(slices.Clone(d.Findings), func(f *check.Finding) bool {
		_, swap := f.Fact.(check.Swap)
		switch {
		case swap || f.Code == check.OffsetOverflow || f.Code == check.DoubtfulBatches || f.Code == check.TornTail && !d.Live:
			return false
		case f.Code == check.TxnIndexWrong: // one that is there may know of a marker that is lost
			return !d.Listing.Has(filepath.Base(f.Path))
		}
		return f.Severity != check.Error || slices.Contains(remade, f.Code)
	}))
}

// NewOrphan reads a partition that is not Unfit, for a cluster that has issued
// the producer ids below nextProducer. A transaction that is open at its end
// aborts, unless endings says otherwise.
func NewOrphan(d *check.Diagnosis, nextProducer int64, endings map[int64]batch.ControlType) (*Orphan, error) {
	o := &Orphan{from: d, shift: (nextProducer/producerBand + 1) * producerBand, firstEpoch: -1, end: d.End()}
	txns := new(derive.Transactions)
	for _, s := range d.Segments {
		if err := o.add(s.Base, plan.Range(restamper{d.Source, o.shift}, s.Holder, 0, s.Size), txns); err != nil {
			return nil, err
		}
	}
	if o.bytes == 0 {
		return nil, fmt.Errorf("%s: holds no record to adopt; the source comes first, and then the targets", d.Dir)
	}
	if err := o.endTransactions(txns, maps.Clone(endings)); err != nil {
		return nil, err
	}
	id, err := evidence.TopicID(d.Source, d.Dir)
	if err != nil {
		return nil, err
	}
	ledger, err := evidence.Ledger(d.Source, d.Dir)
	o.TopicID, o.ledger = id.Claims, ledger.Claims
	o.warnOfSource()
	return o, err
}

// add takes in the next segment.
func (o *Orphan) add(base int64, log plan.Content, txns *derive.Transactions) error {
	s := &orphanSegment{base: base, end: base, newest: -1, log: log, open: txns.Open()}
	o.segments, o.bytes = append(o.segments, s), o.bytes+log.Size()
	return o.each(s, func(it *scan.Item) error {
		switch {
		case it.Attributes.Has(batch.Control) && !it.Attributes.Has(batch.Transactional):
			return fmt.Errorf("%s: offset %d is a control record of the metadata log, which cannot be a topic's", o.path(s), it.BaseOffset)
		case it.ProducerID < math.MinInt64+o.shift:
			return fmt.Errorf("%s: the producer id at offset %d is too high to be raised by %d", o.path(s), it.BaseOffset, o.shift)
		case it.Magic == 2 && o.firstEpoch < 0:
			o.firstEpoch = it.BaseOffset
		}
		_, aborted := txns.Add(&it.Header, it.Marker)
		s.end, s.newest, s.aborts, o.producers = it.LastOffset+1, max(s.newest, it.MaxTimestamp), s.aborts || aborted, o.producers || it.ProducerID >= 0
		return nil
	})
}

func (o *Orphan) path(s *orphanSegment) string { return layout.Path(o.from.Dir, s.base, layout.Log) }

// each visits a segment's batches as they are to be.
func (o *Orphan) each(s *orphanSegment, visit func(*scan.Item) error) error {
	r := s.log.Open()
	defer r.Close()
	scanner := scan.New(source.Cancellable(o.from.Ctx, r), s.log.Size(), scan.Options{Path: o.path(s), Base: s.base, MaxBytes: o.from.MaxBatchBytes})
	defer scanner.Close()
	for scanner.Next() {
		if it := scanner.Item(); it.Kind != scan.Intact {
			return it.Corruption(o.path(s))
		} else if err := visit(it); err != nil {
			return err
		}
	}
	return scanner.Err()
}

// endTransactions gives each open one a marker, in a segment after the last. No
// coordinator here knows of them, so they would hold consumers back for good.
func (o *Orphan) endTransactions(txns *derive.Transactions, endings map[int64]batch.ControlType) (err error) {
	var data []byte
	base := o.end
	for _, txn := range txns.Open() {
		id := txn.ProducerID - o.shift
		how, told := endings[id]
		if delete(endings, id); !told {
			how = batch.Abort
			o.warn("producer %d's transaction, within %s, has no marker and is aborted: read_committed consumers will not get its records. If it committed, adopt with --transaction %d=commit", id, say.Offsets(txn.FirstOffset, txn.LastOffset), id)
		}
		marker := (&ending{txn: txn, marker: how}).at(o.end)
		marker.LeaderEpoch = adoptedEpoch
		if data, err = marker.Encode(data); err != nil {
			return err
		}
		o.markers = append(o.markers, fmt.Sprintf("write producer %d's %s marker at offset %d", id, strings.ToLower(how.String()), o.end))
		o.end++
	}
	if len(endings) > 0 {
		return fmt.Errorf("--transaction: producer %d has no transaction open at the end of %s", slices.Min(slices.Collect(maps.Keys(endings))), o.from.Dir)
	} else if data == nil {
		return nil
	}
	o.segments = slices.DeleteFunc(o.segments, func(s *orphanSegment) bool { return s.base == base }) // it is empty
	return o.add(base, plan.Bytes(data), txns)
}

// index derives one of a segment's indexes. Calls must not overlap.
func (o *Orphan) index(s *orphanSegment, suffix string) ([]byte, error) {
	if o.derived.of != s {
		o.derived = sidecars{} // one segment's are held at a time
		indexes, txns := derive.NewIndexes(s.base), derive.WithOpen(s.open)
		var aborts index.Aborts
		if err := o.each(s, func(it *scan.Item) error {
			indexes.Add(&it.Header, it.Position, derive.DefaultInterval)
			if abort, aborted := txns.Add(&it.Header, it.Marker); aborted {
				aborts.Append(abort)
			}
			return nil
		}); err != nil {
			return nil, err
		}
		indexes.Seal()
		o.derived = sidecars{s, map[string][]byte{layout.Index: indexes.Offsets.Data, layout.TimeIndex: indexes.Times.Data, layout.TxnIndex: aborts.Data}}
	}
	return o.derived.data[suffix], nil
}
