package evidence

import (
	"bytes"
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"sort"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/index"
)

// Claim is a file's word that the log has had offsets up to End.
type Claim struct {
	Path string
	End  int64
}

func (c *Claim) raise(path string, end int64) {
	if end > c.End {
		*c = Claim{path, end}
	}
}

// Gap is all that is claimed of offsets that no batch has: from First up to Next,
// or with a Next of 0 past the log's end.
type Gap struct {
	First, Next   int64
	Before, After string // the logs around it, if any
	Aborts        string // the transaction index of Before
	Span          int64  // the offsets of the smaller of those

	Indexed   Claim // by the indexes of Before
	Unindexed bool  // Before has no sound offset index
	Orphan    Claim // by an index in the gap that has no log
	Snapshot  Claim // the first in the gap, or the last past the end
	Epoch     Claim
	Newest    int64 // the last timestamp that those know

	Acknowledged Claim
	LogStart     int64
	Deleted      string             // a .deleted log in the gap
	Accepted     []checkpoint.Range // as lost, lowest first

	// Cleaned reports whether the cleaner may have made the gap, and Salvaged
	// whether undo data shows that a repair changed Before. Both have to read.
	Cleaned, Salvaged func() bool
	// Unmarked names the snapshot at Next, if it has a transaction ended that Before leaves open.
	Unmarked func() string
}

// Beyond reports whether any file, other than the last segment's own indexes, may
// claim offsets past the log's end.
func (p *Partition) Beyond(end int64) bool {
	epochs, err := p.Epochs()
	l, n := p.Listing, len(epochs.Claims)
	last := layout.Name(l.Segments[len(l.Segments)-1], "~")
	return p.Acknowledged() > end || err != nil || n > 0 && epochs.Claims[n-1].StartOffset > end || slices.ContainsFunc(l.Entries, func(e source.Entry) bool {
		at, suffix, numbered := layout.Parse(e.Name)
		return numbered && e.Name > last && (suffix != layout.Snapshot || at > end)
	})
}

// TestifyGap adds to g what the partition's files claim of it.
func (p *Partition) TestifyGap(g *Gap) error {
	l, next := p.Listing, cmp.Or(g.Next, math.MaxInt64)
	for _, name := range []string{checkpoint.HighWaterMark, checkpoint.RecoveryPoint} {
		offset, _ := p.Line(name)
		g.Acknowledged.raise(p.LogDir.Checkpoints[name].Path, offset)
	}
	if g.Acknowledged.End > g.First && !p.Closed() && p.LogDir.Recreated(p.ID) {
		g.Acknowledged = Claim{} // the lines may still be the deleted topic's
	}
	if g.Next > 0 {
		g.LogStart, _ = p.Line(checkpoint.LogStart)
	}
	for _, at := range l.Snapshots {
		if g.First <= at && at < next && (g.Next == 0 || g.Snapshot.Path == "") {
			g.Snapshot = Claim{layout.Path(l.Dir, at, layout.Snapshot), at}
		}
	}
	if g.Next == 0 && g.Before != "" {
		if err := p.testifyAborts(g, &g.Indexed, g.Aborts); err != nil {
			return err
		}
	}
	from := sort.Search(len(l.Entries), func(i int) bool { return l.Entries[i].Name >= layout.Name(g.First, "") })
	for _, e := range l.Entries[from:] {
		base, suffix, numbered := layout.Parse(e.Name)
		switch log := layout.Name(base, layout.Log); {
		case !numbered || base >= next:
			return p.testifyEnd(g)
		case suffix == layout.Log+layout.Deleted:
			g.Deleted = cmp.Or(g.Deleted, filepath.Join(l.Dir, e.Name))
		case slices.Contains(layout.Indexes, suffix) && !l.Has(log) && !l.Has(log+layout.Deleted) && !l.Has(log+layout.Swap):
			if err := p.testifyOrphan(g, base, suffix); err != nil {
				return err
			}
		}
	}
	return p.testifyEnd(g)
}

func (p *Partition) testifyOrphan(g *Gap, base int64, suffix string) error {
	path, end := layout.Path(p.Listing.Dir, base, suffix), base
	if size := map[string]int{layout.Index: index.OffsetEntrySize, layout.TimeIndex: index.TimeEntrySize}[suffix]; size > 0 {
		table, closer, err := OpenTable(p.Listing.Source, path, size)
		if closer != nil {
			defer closer.Close()
		}
		if err != nil {
			return err
		}
		if table.Entries > 0 && !table.Padded {
			last, err := table.At(table.Entries - 1)
			if end = (index.Offsets{Base: base, Data: last}).At(0).Offset + 1; suffix == layout.TimeIndex {
				e := index.Times{Base: base, Data: last}.At(0)
				end, g.Newest = e.Offset+1, max(g.Newest, e.Timestamp)
			}
			if err != nil {
				return err
			}
		}
	}
	if g.Orphan.raise(path, end); suffix == layout.TxnIndex {
		return p.testifyAborts(g, &g.Orphan, path)
	}
	return nil
}

// testifyAborts raises a claim to the last marker that a transaction index has in
// the gap. One field alone may be a flipped bit, so a second must lie there too.
func (p *Partition) testifyAborts(g *Gap, c *Claim, path string) error {
	if !p.Listing.Has(filepath.Base(path)) {
		return nil
	}
	aborts, err := Aborts(p.Listing.Source, path)
	if n := aborts.Claims.Len(); n > 0 && aborts.Sound() {
		a := aborts.Claims.At(n - 1)
		if a.LastOffset >= g.First && (max(a.FirstOffset, a.LastStableOffset-1) >= g.First || n > 1 && aborts.Claims.At(n-2).LastOffset >= g.First) {
			c.raise(path, a.LastOffset+1)
		}
	}
	return err
}

// testifyEnd adds what only matters once there is a gap to speak of.
func (p *Partition) testifyEnd(g *Gap) error {
	l := p.Listing
	if g.Next == 0 {
		epochs, err := p.Epochs()
		if n := len(epochs.Claims); n > 0 && epochs.Sound() {
			g.Epoch = Claim{epochs.Path, epochs.Claims[n-1].StartOffset}
		}
		if g.Snapshot.End <= g.First || err != nil {
			return err
		}
		snapshot, err := SnapshotAt(l, g.Snapshot.End)
		for _, producer := range snapshot.Claims {
			if producer.LastOffset >= g.First {
				g.Newest = max(g.Newest, producer.Timestamp)
			}
		}
		return err
	}
	g.Salvaged = func() bool { return p.repaired(filepath.Base(g.Before)) }
	ledger, err := Ledger(l.Source, l.Dir)
	g.Accepted = checkpoint.Decided(ledger.Claims, checkpoint.Gap)
	slices.SortFunc(g.Accepted, func(a, b checkpoint.Range) int { return cmp.Compare(a.First, b.First) })
	return err
}

// repaired reports whether undo data of version 1 has a recover changing a log.
// The first release kept no ledger, and this is the only trace of its salvages.
func (p *Partition) repaired(log string) bool {
	state := layout.StatePath(p.Listing.Dir, "")
	runs, _ := p.Listing.Source.ReadDir(state) // what cannot be read excuses nothing
	return slices.ContainsFunc(runs, func(run source.Entry) bool {
		record, _ := source.ReadFile(p.Listing.Source, filepath.Join(state, run.Name, "record"))
		return bytes.HasPrefix(record, []byte("logtool-undo 1 ")) && bytes.Contains(record, []byte(`"command":"recover"`)) && bytes.Contains(record, []byte(`"name":"`+log+`"`))
	})
}

// Recreated reports whether a deleted partition of this name still waits in the
// log directory to be removed.
func (d *LogDir) Recreated(id checkpoint.Partition) bool {
	d.deleted.Do(func() {
		d.deleting = map[checkpoint.Partition]bool{}
		if d.all == nil {
			return
		}
		if all, err := d.all(); err == nil { // what cannot be read excuses nothing
			for _, aside := range all.Aside {
				d.deleting[aside.Partition] = d.deleting[aside.Partition] || aside.Kind == layout.Delete
			}
		}
	})
	return d.deleting[id]
}
