package check

import (
	"fmt"
	"path/filepath"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/kraft"
)

const copyFromController = "copy " + layout.MetadataLog + "'s log and snapshots from a healthy controller; keep this node's quorum-state"

// BadKRaftSnapshot is a snapshot of the metadata that cannot be loaded.
type BadKRaftSnapshot struct {
	Covered bool // by an older one and the log
	cause   error
}

func (s BadKRaftSnapshot) words(*Diagnosis, *Finding) Words {
	return Words{Message: s.cause.Error(), Fix: copyFromController}
}

type metadataGap struct{ first int64 }

func (g metadataGap) words(*Diagnosis, *Finding) Words {
	return Words{Message: fmt.Sprintf("the log starts at offset %d, and no sound snapshot reaches that", g.first), Fix: copyFromController}
}

// checkKRaft checks the snapshots of a metadata log, and that they meet the log.
func (p *Diagnosis) checkKRaft() error {
	var first, newestSound int64 = 0, -1
	if len(p.Segments) > 0 {
		first = p.Segments[0].Base
	}
	snapshots := 0
	for _, e := range p.Listing.Entries {
		if !layout.IsKRaftSnapshot(e.Name) {
			continue
		}
		snapshots++
		offset, _, _ := layout.Parse(e.Name)
		path := filepath.Join(p.Dir, e.Name)
		fault, err := kraft.CheckSnapshot(p.Ctx, p.Source, path, nil)
		switch {
		case source.Missing(err) && p.Live:
			continue
		case err != nil:
			return err
		case fault == nil:
			newestSound = offset
			continue
		}
		covered := newestSound >= first && p.End() >= offset && p.unbroken(newestSound)
		p.add(KRaftSnapshotWrong, Error, path, BadKRaftSnapshot{covered, fault.Cause}).at(fault.Position, fault.Length)
	}
	if (p.Topic == layout.MetadataTopic || snapshots > 0) && first > 0 && newestSound < first {
		p.add(MetadataGap, Error, p.Dir, metadataGap{first})
	}
	return p.checkQuorumState()
}

// unbroken reports whether the log holds every offset from the given one on.
func (p *Diagnosis) unbroken(from int64) bool {
	for _, d := range p.Damage {
		if d.Code != TornTail && (d.After == nil || d.After.BaseOffset > from) {
			return false
		}
	}
	for _, s := range p.Segments[p.Holding(from):] {
		if s.gaps.count > 0 || s.Ceiling > 0 && s.End != s.Ceiling {
			return false
		}
	}
	return true
}
