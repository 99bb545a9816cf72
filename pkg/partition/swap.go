package partition

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/partition/logview"
)

// A compacted segment goes in as a broker's does, so that a broker, Open and recover
// can each take over after a crash. Its files are written as .cleaned, and become
// .swap, the log last: from then on it counts. The segments that it replaces are
// removed, the first one first, and then it drops its suffix.

func (p *Partition) commitSwap(base int64) error {
	if err := p.renameFiles(base, layout.Cleaned, layout.Swap, layout.Indexes...); err != nil {
		return err
	}
	return p.renameFiles(base, layout.Cleaned, layout.Swap, layout.Log)
}

// renameFiles changes the last suffix of those of a segment's files that have it, durably.
func (p *Partition) renameFiles(base int64, from, to string, suffixes ...string) error {
	for _, suffix := range suffixes {
		path := layout.Path(p.place.Dir, base, suffix)
		if err := vfs.Host.Rename(path+from, path+to); err != nil && (!source.Missing(err) || suffix == layout.Log) {
			return err
		}
	}
	return vfs.SyncDir(p.place.Dir)
}

// install puts a .swap, whose batches stop at end, in the place of the segments at bases.
func (p *Partition) install(bases []int64, end int64) error {
	dir := p.place.Dir
	for i, base := range bases {
		for _, suffix := range append([]string{layout.Log}, layout.Indexes...) {
			if err := vfs.Remove(layout.Path(dir, base, suffix)); err != nil {
				return err
			}
		}
		// One that the swap does not reach would stay after a crash, and must not
		// outlive a later one that had the tombstones for its keys.
		if i == 0 || base >= end || i == len(bases)-1 {
			if err := vfs.SyncDir(dir); err != nil {
				return err
			}
		}
	}
	if err := p.renameFiles(bases[0], layout.Swap, "", layout.Log); err != nil {
		return err
	}
	return p.renameFiles(bases[0], layout.Swap, "", layout.Indexes...)
}

// discardCleaned removes the files of a compaction that has not come to count.
func (p *Partition) discardCleaned() error {
	l, err := layout.List(vfs.Host, p.place.Dir)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(l.Entries, func(e source.Entry) bool {
		_, suffix, _ := layout.Parse(e.Name)
		return strings.HasSuffix(suffix, layout.Cleaned)
	})
	if i < 0 {
		return nil
	}
	lowest, _, _ := layout.Parse(l.Entries[i].Name)
	for _, last := range []string{layout.Swap, layout.Cleaned} { // a .cleaned voids each .swap from its offset on
		for _, e := range l.Entries {
			if base, suffix, ok := layout.Parse(e.Name); ok && base >= lowest && strings.HasSuffix(suffix, last) {
				err = errors.Join(err, vfs.Remove(filepath.Join(l.Dir, e.Name)))
			}
		}
		if err = errors.Join(err, vfs.SyncDir(l.Dir)); err != nil {
			return err
		}
	}
	return nil
}

// resumeSwap finishes or takes back a compaction in which a writer of this package
// died. A broker's is left to recover.
func (p *Partition) resumeSwap() error {
	if ours, err := source.Exists(vfs.Host, p.statePath(layout.SyncedFile)); !ours {
		return err
	}
	if err := p.discardCleaned(); err != nil {
		return err
	}
	l, err := layout.List(vfs.Host, p.place.Dir)
	if err != nil || !l.HasSuffix(layout.Swap) {
		return err
	}
	if err := vfs.SyncDir(l.Dir); err != nil { // what follows builds on the names that it left
		return err
	}
	for _, e := range l.Entries {
		base, suffix, _ := layout.Parse(e.Name)
		switch {
		case suffix == layout.Log+layout.Swap:
			err = p.resumeInstall(l, base)
		case strings.HasSuffix(suffix, layout.Swap) && !l.Has(layout.Name(base, layout.Log+layout.Swap)):
			err = p.renameFiles(base, layout.Swap, "", layout.Indexes...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// resumeInstall installs a sound .swap over the segments that it reaches, and over
// the indexes that others have left behind.
func (p *Partition) resumeInstall(l *layout.Listing, base int64) error {
	_, ends, err := logview.ReadSwap(context.Background(), l, base)
	if err != nil || ends.Damage != nil {
		return err // and a damaged one is refused as any other is
	}
	bases := []int64{base}
	for _, e := range l.Entries {
		at, suffix, _ := layout.Parse(e.Name)
		if at <= base || suffix != layout.Log && !slices.Contains(layout.Indexes, suffix) {
			continue
		} else if at >= ends.End && slices.Contains(l.Segments, at) {
			break
		}
		bases = append(bases, at)
	}
	return p.install(slices.Compact(bases), ends.End)
}
