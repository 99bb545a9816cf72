package mend

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/evidence"
)

// Adopt plans to put the orphan in the place of a partition, whose directory may
// be Absent. One that holds it already is left as it is.
func (o *Orphan) Adopt(d *check.Diagnosis, topicID string, replace bool) (Result, error) {
	if same, err := o.liesIn(d, topicID); same || err != nil {
		return Result{}, err
	}
	p := newDraft(d, 0)
	p.plan.Creates, p.plan.AltersLog = d.Absent, true
	for _, s := range d.Segments {
		if l := (plan.Loss{Path: s.Holder, Bytes: s.Size}); s.Size > 0 {
			if s.End > s.Base {
				l.FirstOffset, l.LastOffset = new(s.Base), new(s.End-1)
			}
			p.plan.Lost = append(p.plan.Lost, l)
		}
	}
	if len(p.plan.Lost) > 0 && !replace {
		held := "bytes that may be records"
		if d.End() > d.Start() {
			held = say.Offsets(d.Start(), d.End()-1)
		}
		p.refuse("it holds %s. To put the source's in their place, add --replace", held)
		return Result{Refusals: p.refusals}, nil
	}
	if d.End() > 0 {
		p.warn("it had reached offset %d, so offsets that groups have committed here will mean other records; reset them", d.End())
	}
	p.plan = p.plan.With(p.clearance()...).With(o.files(d.Dir, topicID)...)
	text := fmt.Sprintf("copy %s (%s) from %s, with topic id %s and leader epoch %d", say.Offsets(o.from.Start(), o.from.End()-1), humanize.IBytes(uint64(o.bytes)), o.from.Dir, topicID, adoptedEpoch)
	if o.producers {
		text += fmt.Sprintf("; raise its producer ids by %d", o.shift)
	}
	p.did("adopt", d.Dir, "%s", text)
	for _, marker := range o.markers {
		p.did("marker", d.Dir, "%s", marker)
	}
	o.setLines(p)
	return Result{Plan: p.plan, Warnings: p.warnings}, nil
}

// Bytes is the size of its logs.
func (o *Orphan) Bytes() int64 { return o.bytes }

// clearance removes all that is named by an offset, newest first, and the ledger.
func (p *draft) clearance() []plan.Change {
	changes := []plan.Change{{Path: layout.StatePath(p.Dir, checkpoint.LedgerFile), Remove: true}}
	for _, e := range slices.Backward(p.Listing.Entries) {
		if _, _, numbered := layout.Parse(e.Name); numbered && !e.Type.IsDir() {
			changes = append(changes, plan.Change{Path: filepath.Join(p.Dir, e.Name), Remove: true})
		}
	}
	return changes
}

// files lists the orphan's, in a directory. It has no producer snapshot: no
// transaction is open, and none of its producers can write again.
func (o *Orphan) files(dir, topicID string) (changes []plan.Change) {
	for _, s := range o.segments {
		changes = append(changes, plan.Change{Path: layout.Path(dir, s.base, layout.Log), Content: s.log})
		for _, suffix := range layout.Indexes {
			if suffix != layout.TxnIndex || s.aborts {
				changes = append(changes, plan.Change{Path: layout.Path(dir, s.base, suffix), Derive: func() ([]byte, error) { return o.index(s, suffix) }})
			}
		}
	}
	var epochs []checkpoint.Epoch
	if o.firstEpoch >= 0 {
		epochs = append(epochs, checkpoint.Epoch{Epoch: adoptedEpoch, StartOffset: max(o.firstEpoch, o.from.Start())})
	}
	if len(o.ledger) > 0 {
		changes = append(changes, plan.Change{Path: layout.StatePath(dir, checkpoint.LedgerFile), Content: plan.Bytes(checkpoint.FormatLedger(o.ledger))})
	}
	return append(changes,
		plan.Change{Path: filepath.Join(dir, checkpoint.EpochFile), Content: plan.Bytes(checkpoint.FormatEpochs(epochs))},
		plan.Change{Path: filepath.Join(dir, checkpoint.TopicIDFile), Content: plan.Bytes(checkpoint.FormatTopicID(topicID))})
}

// setLines gives the partition the lines that a clean stop would have written.
func (o *Orphan) setLines(p *draft) {
	lines := map[string]int64{checkpoint.RecoveryPoint: o.end, checkpoint.HighWaterMark: o.end}
	if start := o.from.Start(); start > o.segments[0].base {
		lines[checkpoint.LogStart] = start
	}
	if cleaned, ok := o.from.Files.Line(checkpoint.Cleaner); ok {
		lines[checkpoint.Cleaner] = min(cleaned, o.from.End())
	}
	orNone := func(offset int64, ok bool) int64 { return map[bool]int64{true: offset, false: checkpoint.NoLine}[ok] }
	for _, name := range checkpoint.OffsetFiles {
		offset, wanted := lines[name]
		was, path := orNone(p.Files.Line(name)), filepath.Join(p.LogDir, name)
		if offset = orNone(offset, wanted); offset == was {
			continue
		}
		r := p.setsLine(path, was, offset)
		if !wanted {
			r.text = fmt.Sprintf("remove the line of %s-%d", p.Topic, p.Number)
		}
		p.plan.Changes = append(p.plan.Changes, r.changes...)
		p.did(r.action, path, "%s", r.text)
	}
}

// liesIn reports whether a partition has the topic id, and just the orphan's logs.
func (o *Orphan) liesIn(d *check.Diagnosis, topicID string) (same bool, err error) {
	id, err := evidence.TopicID(d.Source, d.Dir)
	same = id.Claims == topicID && slices.EqualFunc(d.Segments, o.segments, func(has *check.Segment, s *orphanSegment) bool {
		return has.Base == s.base && has.Size == s.log.Size()
	})
	for i := 0; same && err == nil && i < len(d.Segments); i++ {
		same, err = o.holds(d.Segments[i], o.segments[i].log)
	}
	return same, err
}

func (o *Orphan) holds(s *check.Segment, log plan.Content) (bool, error) {
	has, want := plan.Range(s.Source, s.Holder, 0, s.Size).Open(), log.Open()
	defer has.Close()
	defer want.Close()
	const step = 256 << 10
	a, b := make([]byte, step), make([]byte, step)
	for at := int64(0); at < s.Size; at += step {
		n := min(step, s.Size-at)
		_, errA := io.ReadFull(io.NewSectionReader(source.Cancellable(o.from.Ctx, has), at, n), a[:n])
		_, errB := io.ReadFull(io.NewSectionReader(want, at, n), b[:n])
		if err := errors.Join(errA, errB); err != nil || !bytes.Equal(a[:n], b[:n]) {
			return false, err
		}
	}
	return true, nil
}
