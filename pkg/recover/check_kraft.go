package recover

import (
	"path/filepath"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/recover/internal/journal"
)

const copyFromController = "copy " + layout.MetadataTopic + "-0's log and snapshots from a healthy controller; keep this node's quorum-state"

// checkKRaft checks the snapshots of a metadata log, and that they meet the log.
func (p *part) checkKRaft() error {
	var first, newestSound int64 = 0, -1
	if len(p.segments) > 0 {
		first = p.segments[0].Base
	}
	snapshots := 0
	for _, e := range p.listing.Entries {
		if !layout.IsKRaftSnapshot(e.Name) {
			continue
		}
		snapshots++
		offset, _, _ := layout.Parse(e.Name)
		path := filepath.Join(p.Dir, e.Name)
		fault, err := kraft.CheckSnapshot(p.job.ctx, vfs.Host, path, nil)
		switch {
		case source.Missing(err) && p.live:
			continue
		case err != nil:
			return err
		case fault == nil:
			newestSound = offset
			continue
		}
		f := p.add(kraftSnapshotWrong, Error, path, "%v", fault.Cause).at(fault.Position, fault.Length).fix(copyFromController)
		if newestSound >= first && p.end() >= offset && p.unbroken(newestSound) {
			if p.mends(f, "remove", "remove it: an older snapshot and the log cover it", journal.Change{Path: path, Remove: true}); p.blocked {
				f.repair, f.Fix = nil, p.recoverCommand("--force")
			}
		}
	}
	if (p.Topic == layout.MetadataTopic || snapshots > 0) && first > 0 && newestSound < first {
		p.add(metadataGap, Error, p.Dir, "the log starts at offset %d, and no sound snapshot reaches that", first).fix(copyFromController)
	}
	return nil
}

// unbroken reports whether the log holds every offset from the given one on.
func (p *part) unbroken(from int64) bool {
	for _, d := range p.damage {
		if d.code != tornTail && (d.after == nil || d.after.BaseOffset > from) {
			return false
		}
	}
	for _, s := range p.segments[p.holding(from):] {
		if s.scanned.gaps.count > 0 || s.Ceiling > 0 && s.scanned.end != s.Ceiling {
			return false
		}
	}
	return true
}
