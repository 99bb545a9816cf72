package evidence

import (
	"cmp"
	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/index"
	"slices"
	"sync"
)

// Partition is the files around one partition's logs.
type Partition struct {
	ID      checkpoint.Partition
	Listing *layout.Listing
	LogDir  *LogDir
	// Epochs reads the leader-epoch checkpoint, once.
	Epochs func() (Witness[[]checkpoint.Epoch], error)
}

// OfPartition is the files around the listed logs.
func OfPartition(id checkpoint.Partition, l *layout.Listing, logDir *LogDir) *Partition {
	return &Partition{id, l, logDir, sync.OnceValues(func() (Witness[[]checkpoint.Epoch], error) { return Epochs(l.Source, l.Dir) })}
}

// Around is OfPartition for a caller that knows only the directory.
func Around(t source.Tree, dir string) (*Partition, error) {
	place, err := layout.PartitionAt(t, dir)
	if err != nil {
		return nil, err
	}
	logDir, err1 := OfLogDir(t, place.LogDir, true)
	listing, err2 := layout.List(t, dir)
	return OfPartition(place.Partition, listing, logDir), cmp.Or(err1, err2)
}

// Names lists the offsets at which files other than logs have a segment begin.
func (p *Partition) Names() (names []int64, err error) {
	for _, e := range p.Listing.Entries {
		if base, suffix, _ := layout.Parse(e.Name); suffix == layout.Snapshot || slices.Contains(layout.Indexes, suffix) {
			names = append(names, base)
		}
	}
	epochs, err := p.Epochs()
	if len(epochs.Claims) > 0 {
		names = append(names, epochs.Claims[0].StartOffset)
	}
	return names, err
}

// Line is the partition's offset in one of the log directory's checkpoints.
func (p *Partition) Line(name string) (offset int64, ok bool) { return p.LogDir.Line(name, p.ID) }

// Acknowledged is the offset below which the checkpoints say that the log had all.
func (p *Partition) Acknowledged() int64 {
	point, _ := p.Line(checkpoint.RecoveryPoint)
	mark, _ := p.Line(checkpoint.HighWaterMark)
	return max(point, mark)
}

// Closed reports whether the marker vouches that the files were left in step.
// It says nothing of the metadata log.
func (p *Partition) Closed() bool { return p.LogDir.Marker && p.ID.Topic != layout.MetadataTopic }

// Segment is all that is claimed of one log file. The zero value of each field
// claims nothing.
type Segment struct {
	// The names of the file and of the next one bound its offsets. Base is
	// negative if the name does not tell.
	Base, Ceiling int64
	// Floor is the lowest offset that may come, where only a part is surveyed.
	Floor int64
	// Entries of the indexes have no checksum, but are as exact as a header.
	Offsets index.Offsets
	Times   index.Times
	Aborts  index.Aborts
	// Preallocated indexes may still hold entries that a truncation dropped.
	Preallocated bool
	// Edited means that a repair has changed the log, and not yet the files beside it.
	Edited bool
	// Cut means that a repair may have ended it on purpose, short of what they claim.
	Cut bool
	// Snapshots have a checksum, and name each producer's last batch. These lie
	// from Base to Ceiling, oldest first.
	Snapshots []Snapshot
	// The checkpoints may lag behind the log, unless it is Closed.
	Epochs       []checkpoint.Epoch
	Acknowledged int64
	Closed       bool
	// Vouched are offsets whose batches a user has said are the log's.
	// Accepted are offsets that a repair has given up.
	Vouched, Accepted []checkpoint.Range
}

// Testify adds to s what the partition's files claim of it.
func (p *Partition) Testify(s *Segment) error {
	for _, at := range p.Listing.Snapshots {
		if at < s.Base || s.Ceiling > 0 && at > s.Ceiling {
			continue
		}
		if snapshot, err := SnapshotAt(p.Listing, at); err != nil {
			return err
		} else if snapshot.Sound() {
			s.Snapshots = append(s.Snapshots, snapshot)
		}
	}
	ledger, err := Ledger(p.Listing.Source, p.Listing.Dir)
	if s.Vouched, s.Accepted = checkpoint.Decided(ledger.Claims, checkpoint.Vouched), checkpoint.Decided(ledger.Claims, checkpoint.Gap); err != nil {
		return err
	}
	epochs, err := p.Epochs()
	if s.Acknowledged, s.Closed = p.Acknowledged(), p.Closed(); epochs.Sound() && slices.IsSortedFunc(epochs.Claims, byStart) {
		s.Epochs = epochs.Claims
	}
	return err
}

func byStart(a, b checkpoint.Epoch) int { return cmp.Compare(a.StartOffset, b.StartOffset) }
