package evidence

import (
	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/segment/index"
)

// Partition is the files around one partition's logs.
type Partition struct {
	ID      checkpoint.Partition
	Listing *layout.Listing
	LogDir  *LogDir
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
	// Snapshots have a checksum, and name each producer's last batch. These lie
	// from Base to Ceiling, oldest first.
	Snapshots []Snapshot
	// The checkpoints may lag behind the log, unless it is Closed.
	Epochs       []checkpoint.Epoch
	Acknowledged int64
	Closed       bool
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
	epochs, err := Epochs(p.Listing.Source, p.Listing.Dir)
	if s.Acknowledged, s.Closed = p.Acknowledged(), p.Closed(); epochs.Sound() {
		s.Epochs = epochs.Claims
	}
	return err
}
