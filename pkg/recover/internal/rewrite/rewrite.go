// Package rewrite puts thinned logs in the place of whole ones. No offset moves,
// and each producer keeps its last batch, so the checkpoints, the producer
// snapshots and the clean-shutdown file all stay true.
package rewrite

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
)

// Segment plans a segment's log and its offset and time indexes. write gives one
// batch in each call of Write, and is called now and again when the plan is applied.
func Segment(dir string, base int64, write func(io.Writer) error) ([]plan.Change, error) {
	x := &indexer{Indexes: derive.NewIndexes(base)}
	log := layout.Path(dir, base, layout.Log)
	if err := write(x); err != nil {
		return nil, err
	} else if x.size > math.MaxInt32 {
		return nil, fmt.Errorf("%s: compressed anew it has %d bytes, more than a broker takes", log, x.size)
	}
	if x.Seal(); x.size == 0 { // a cut needs no room
		write = nil
	}
	return []plan.Change{
		{Path: log, Write: write, Length: x.size},
		{Path: layout.Path(dir, base, layout.TimeIndex), Content: plan.Bytes(x.Times.Data)},
		{Path: layout.Path(dir, base, layout.Index), Content: plan.Bytes(x.Offsets.Data)},
	}, nil
}

type indexer struct {
	derive.Indexes
	size int64
}

func (x *indexer) Write(data []byte) (int, error) {
	var h batch.Header
	if err := h.Parse(data); err != nil {
		return 0, err
	}
	x.Add(&h, x.size, derive.DefaultInterval)
	x.size += h.Size
	return len(data), nil
}

// Unsettled says why some of a partition's segments cannot be rewritten until it is
// repaired; "" if they can. New indexes would no longer witness what is wrong.
func Unsettled(d *check.Diagnosis, among func(*check.Segment) bool) string {
	if err := d.Listing.RefuseSwap(); err != nil {
		return err.Error()
	} else if s := d.Misnamed(); len(s) > 0 {
		return fmt.Sprintf("%s: its name does not fit its offsets; first run %s", s[0].Path, d.RecoverCommand())
	} else if i := slices.IndexFunc(d.Damage, func(damage *check.Damage) bool { return among(damage.Segment) }); i >= 0 {
		return Damaged(d.Damage[i].Segment.Path, d.Dir)
	}
	return ""
}

// Damaged is the refusal of a damaged log.
func Damaged(path, dir string) string {
	return fmt.Sprintf("%s: is damaged. Mend it first, and then run this again; to see how: %s", path, say.Command("verify", dir, "--deep"))
}

// maxRun bounds a run's logs, and so the indexes that wait in memory.
const maxRun = 2 << 30

// Runs applies changes to one partition in order, as many in each run of the journal
// as half of the free space takes. So room for the largest new log is enough.
type Runs struct {
	Place   layout.Partition
	Options journal.Options
	// Closing, if set, gives each run's last changes.
	Closing func() []plan.Change

	changes []plan.Change
	done    []func()
	room    int64
}

// Add may apply earlier changes. done is called once these are applied.
func (r *Runs) Add(ctx context.Context, changes []plan.Change, done func()) (err error) {
	var size int64
	for _, c := range changes {
		const block = 4096
		size += c.Size() + 2*block // and an empty index meanwhile
	}
	if size > r.room {
		if err := r.Flush(ctx); err != nil {
			return err
		}
		r.room, err = vfs.Host.Free(r.Place.Dir)
		r.room = min(r.room/2, maxRun)
	}
	r.changes, r.done, r.room = append(r.changes, changes...), append(r.done, done), r.room-size
	return err
}

// Flush applies the changes that wait.
func (r *Runs) Flush(ctx context.Context) error {
	p, done := plan.Plan{Place: r.Place, Changes: r.changes}, r.done
	if r.changes, r.done, r.room = nil, nil, 0; len(p.Changes) == 0 {
		return nil
	}
	if r.Closing != nil {
		p.Changes = append(p.Changes, r.Closing()...)
	}
	var runs journal.Batch
	run := runs.Apply(ctx, p, r.Options)
	if runs.Finish(); run.Err != nil {
		return run.Err
	}
	for _, tell := range done {
		tell()
	}
	r.Options.Continues = true
	return nil
}
