package partition

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/segfile"
)

const inboxSize = 1024

// Open creates or recovers a partition directory, locks it, and starts the writer.
//
// It fails with ErrLocked while a broker or another writer holds the directory, or
// another process the log directory around it. A torn tail is cut, kept under
// .logtool and reported by Cut. Damage that intact batches follow is a
// *segment.CorruptionError, with one exception: what this package wrote itself
// and never synced is cut from the first hole on, as a power cut requires.
func Open(dir string, config Config) (*Partition, error) {
	if err := cmp.Or(config.complete(), mount.RefuseWrite(dir)); err != nil {
		return nil, err
	}
	dir, err := vfs.Abs(dir)
	if err != nil {
		return nil, err
	}
	place, err := layout.PartitionAt(vfs.Host, dir)
	if err != nil {
		return nil, err
	}
	p := &Partition{place: place, config: config, inbox: make(chan *request, inboxSize), stopped: make(chan struct{})}
	p.life, p.close = context.WithCancel(context.Background())
	p.turn.Lock()
	defer p.turn.Unlock()
	if err := p.open(); err != nil {
		if s := p.segments.Load(); s != nil {
			_ = s.active.Close() // the first error is the one to tell
		}
		return nil, errors.Join(err, p.release(p.cut == nil))
	}
	p.retain(true)
	p.compactIfDirty()
	go p.run()
	return p, nil
}

func (p *Partition) open() error {
	dir := p.place.Dir
	if err := p.acquire(); err != nil {
		return err
	}
	if err := p.resumeSwap(); err != nil {
		return err
	}
	logDir, err := evidence.OfLogDir(p.place.Source, p.place.LogDir, true)
	if err != nil {
		return err
	}
	log, err := logview.Open(p.place, logDir)
	if err != nil {
		return err
	}
	if err := log.Listing.RefuseSwap(); err != nil {
		return err
	}
	lost, err := p.checkLog(log, logDir)
	if err != nil {
		return err
	}
	epochs, err := p.readEpochs()
	if err != nil {
		return err
	}
	if err := p.setMarkerAside(); err != nil {
		return err
	}
	bases := log.Listing.Segments
	var active *segment.Segment
	if len(bases) == 0 {
		bases = []int64{log.Start}
		active, err = segment.Create(dir, log.Start)
	} else {
		active, err = p.openActive(log.Listing)
	}
	if err != nil {
		return err
	}
	p.cut = cmp.Or(p.cut, active.Cut())
	end := active.LastOffset() + 1
	p.end.set(end)
	p.segments.Store(&segments{start: min(log.Start, end), bases: bases, active: active, epochs: epochs, era: new(era)})
	cleaned, _ := logDir.Line(checkpoint.Cleaner, p.place.Partition)
	p.compactor.cleaned = min(cleaned, end)
	start, known := logDir.Line(checkpoint.LogStart, p.place.Partition)
	if p.tiered = known && start <= bases[0]; start > end {
		return fmt.Errorf("%s: the checkpointed log start, %d, lies above the log end, %d; run logtool recover first", dir, start, end)
	}
	if lost != nil {
		if err := p.note(checkpoint.Tail, lost.Range); err != nil {
			return err
		}
	}
	// Or new records would pass for compacted, and their loss for the cleaner's work.
	// The lines that acknowledge offsets stay, as witnesses of what a cut took.
	if err := p.lowerLine(checkpoint.Cleaner, end); err != nil {
		return err
	}
	if err := p.dropSnapshots(log.Listing, func(at int64) bool { return at > end }); err != nil {
		return err
	}
	if err := dropUnborn(log.Listing, active.BaseOffset()); err != nil {
		return err
	}
	if err := p.resumeEpochs(log); err != nil {
		return err
	}
	if err := p.startProof(log.Listing); err != nil {
		return err
	}
	return p.resumeDeletion()
}

// acquire makes the directory and takes the locks.
func (p *Partition) acquire() error {
	dir := p.place.Dir
	if isLogDir, err := layout.IsLogDir(vfs.Host, dir); isLogDir {
		return fmt.Errorf("%s: is a broker's log directory; name one partition in it", dir)
	} else if err := cmp.Or(err, layout.RefuseVolume(vfs.Host, dir)); err != nil {
		return err
	}
	if p.place.LogDir != "" {
		if p.place.Topic == "" {
			return fmt.Errorf("%s: a broker would not start with a directory that is not named TOPIC-N in its log directory", dir)
		}
		if err := p.enterHome(); err != nil {
			return err
		}
	}
	if err := vfs.MkdirAll(dir); err != nil {
		return err
	}
	if err := p.lock.Partition(dir); err != nil {
		return err
	}
	p.locked = true
	pending, err := p.place.Interrupted()
	if pending {
		return fmt.Errorf("%s: a repair was interrupted here; run logtool recover first", dir)
	}
	return err
}

func (p *Partition) openActive(l *layout.Listing) (*segment.Segment, error) {
	base := l.Segments[len(l.Segments)-1]
	active, err := segment.OpenActive(l.Dir, base, true)
	var damage *segment.CorruptionError
	if !errors.As(err, &damage) {
		return active, err
	}
	synced, proven, proofErr := unsyncedFrom(l)
	if proven && damage.Position < synced {
		proven, proofErr = onlyDoubted(segfile.Ref{Source: l.Source, Path: damage.Path, Base: base}, synced)
	}
	if !proven {
		return nil, errors.Join(fmt.Errorf("%w, and is not just a torn tail; run logtool recover", err), proofErr)
	}
	info, err := vfs.Host.Stat(damage.Path)
	if err != nil {
		return nil, err
	}
	at := max(damage.Position, synced)
	p.cut = &segment.Cut{Path: damage.Path, Position: at, Length: info.Size - at, Cause: fmt.Errorf("a hole in what was never synced: %w", damage.Cause)}
	if p.cut.KeptIn, err = segfile.KeepAndCut(damage.Path, at); err != nil {
		return nil, err
	}
	return segment.OpenActive(l.Dir, base, true)
}

// dropSnapshots removes producer snapshots, and takes them off the listing.
func (p *Partition) dropSnapshots(l *layout.Listing, drop func(offset int64) bool) error {
	var kept []int64
	for _, at := range l.Snapshots {
		if !drop(at) {
			kept = append(kept, at)
		} else if err := vfs.Remove(layout.Path(l.Dir, at, layout.Snapshot)); err != nil {
			return err
		}
	}
	if len(kept) == len(l.Snapshots) {
		return nil
	}
	l.Snapshots = kept
	return vfs.SyncDir(l.Dir)
}

// dropUnborn removes the empty indexes that a crash in a roll left without their log.
func dropUnborn(l *layout.Listing, active int64) error {
	for _, e := range l.Entries {
		if base, suffix, _ := layout.Parse(e.Name); base <= active || !slices.Contains(layout.Indexes, suffix) {
			continue
		}
		path := filepath.Join(l.Dir, e.Name)
		info, err := vfs.Host.Stat(path)
		if err == nil && info.Size == 0 {
			err = errors.Join(vfs.Remove(path), vfs.SyncDir(l.Dir))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Partition) statePath(name string) string {
	return layout.StatePath(p.place.Dir, name)
}

// release gives the directory up; clean says whether the marker may go back.
func (p *Partition) release(clean bool) (err error) {
	if p.proof != nil {
		err = p.proof.Close()
	}
	err = errors.Join(err, p.giveUpMarker(clean))
	if p.locked {
		_ = vfs.Remove(p.statePath("")) // goes only if it is empty
	}
	return errors.Join(err, p.lock.Release(), p.leaveHome())
}
