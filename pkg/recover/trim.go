package recover

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/journal"
)

// Trimming says which oldest segments Trim removes. Exactly one bound is set.
type Trimming struct {
	Writing
	// Before removes the segments that hold only offsets below it.
	Before *int64
	// BeforeTime removes the oldest segments while all their records are older.
	BeforeTime *int64
	// Keep removes the oldest segments while the rest hold at least so many
	// bytes, as retention.bytes does.
	Keep *int64
	// MetadataDir is the cluster's metadata log, if it is not in the log directory.
	MetadataDir string
}

// Trim removes whole oldest segments of a partition, never the active one. It is
// for a full disk: it needs no free space there, and so insists on NoUndo or on
// an UndoDir elsewhere.
func Trim(ctx context.Context, path string, t Trimming) (*Outcome, error) {
	if bounds := slices.DeleteFunc([]*int64{t.Before, t.BeforeTime, t.Keep}, func(b *int64) bool { return b == nil }); len(bounds) != 1 {
		return nil, errors.New("give one of --before, --before-time and --keep")
	}
	j, err := narrowJob(ctx, path, Options{MetadataDir: t.MetadataDir})
	if err != nil {
		return nil, err
	}
	switch {
	case j.parts[0].File != "":
		return nil, fmt.Errorf("%s: is a file; name the partition's directory", path)
	case !t.NoUndo && t.UndoDir == "" && !t.DryRun || t.UndoDir != "" && within(t.UndoDir, path):
		return nil, errors.New("trim frees space, so it keeps nothing in the partition: give --undo-dir on another disk, or --no-undo")
	}
	return j.write("trim", t.Writing, func(p *part) error {
		// Without a journal, nothing shows that a run was killed before its last sync.
		for _, dir := range []string{p.Dir, p.LogDir} {
			if dir != "" && !t.DryRun {
				if err := vfs.SyncDir(dir); err != nil {
					return err
				}
			}
		}
		if err := p.check(Quick); err != nil {
			return err
		}
		return p.trim(t)
	})
}

func (p *part) trim(t Trimming) error {
	if slices.ContainsFunc(p.segments, (*segment).swapped) {
		return fmt.Errorf("%s: a broker stopped while it swapped a segment; run logtool recover first", p.Dir)
	}
	n, err := p.expired(t)
	if err != nil || len(p.segments) == 0 {
		return err
	}
	if _, err := p.job.readMetadata(); err != nil && !t.Force {
		return err
	}
	topic, start := p.settings(), p.segments[n].Base
	switch {
	case n == 0 || t.Force:
	case topic.Compacted:
		p.refuse("the topic is compacted, so its oldest segment may hold a key's only value. To trim it anyway, add --force")
	case topic.Tiered:
		p.refuse("the topic is tiered, so its oldest segment may not be uploaded yet. To trim it anyway, add --force")
	}
	if p.held || n > 0 && !p.mayDrop(t.Force) {
		return nil
	}
	var removals []journal.Change
	for _, s := range p.segments[:n] {
		removals = append(removals, p.removal(s.Base)...)
		p.did("remove", s, "remove the segment")
		p.lost = append(p.lost, Loss{s.Path, s.content.Size(), &s.Base, new(s.Ceiling - 1)})
	}
	// Snapshots of what is gone, and indexes that an interrupted trim left.
	for _, e := range p.listing.Entries {
		base, suffix, ok := layout.Parse(e.Name)
		orphan := slices.Contains(layout.Indexes, suffix) && !p.listing.Has(layout.Name(base, layout.Log))
		if ok && base < start && (orphan || suffix == layout.Snapshot) {
			removals = append(removals, journal.Change{Path: filepath.Join(p.Dir, e.Name), Remove: true})
			p.actions = append(p.actions, Action{"remove", filepath.Join(p.Dir, e.Name), "remove it: its segment is gone"})
		}
	}
	if was, ok := p.line(checkpoint.LogStart); ok && was < start && !topic.Tiered {
		path := filepath.Join(p.LogDir, checkpoint.LogStart)
		removals = append(removals, journal.Change{Path: path, Line: &checkpoint.Offset{Partition: p.Partition.Partition, Offset: start}, Was: was})
		p.actions = append(p.actions, Action{"set-line", path, fmt.Sprintf("set %s-%d to %d", p.Topic, p.Number, start)})
	}
	if len(removals) > 0 {
		p.touch()
		p.segments, p.removals = p.segments[n:], removals
		p.classifyDamage()
	}
	return nil
}

// expired counts the oldest segments that the bound lets go.
func (p *part) expired(t Trimming) (n int, err error) {
	var left int64
	for _, s := range p.segments {
		left += s.content.Size()
	}
	for ; n < len(p.segments)-1; n++ {
		s := p.segments[n]
		newest := s.scanned.maxTimestamp
		if t.BeforeTime != nil && newest < 0 { // as a broker does for records without timestamps
			info, err := vfs.Host.Stat(s.Path)
			if err != nil {
				return 0, err
			}
			newest = info.ModTime.UnixMilli()
		}
		left -= s.content.Size()
		if t.Before != nil && s.Ceiling > *t.Before || t.Keep != nil && left < *t.Keep || t.BeforeTime != nil && newest >= *t.BeforeTime ||
			len(s.scanned.damage) > 0 && s.scanned.damage[0].code == unknownFormat {
			break
		}
	}
	return n, nil
}
