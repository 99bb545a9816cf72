package mend

import (
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/partition/logview"
	"logtool/pkg/recover/internal/plan"
)

// furnish gives a partition that has no segment an empty one, where a replica's
// log begins, and those of the replica's small files that it lacks. Copies of
// the metadata log need their quorum-state all or none.
func (p *draft) furnish(from *logview.Log) error {
	if len(from.Segments) == 0 {
		return nil
	}
	var copies []plan.Change
	for _, e := range from.Listing.Entries {
		_, suffix, _ := layout.Parse(e.Name)
		small := slices.Contains([]string{checkpoint.EpochFile, checkpoint.TopicIDFile, layout.QuorumState}, e.Name) || suffix == layout.Snapshot || suffix == layout.TxnIndex
		if !small && !layout.IsKRaftSnapshot(e.Name) || p.Listing.Has(e.Name) {
			continue
		}
		copied, err := p.copyOf(from, e.Name)
		if copies = append(copies, copied); err != nil {
			return err
		}
	}
	return p.begin(from.Segments[0].Base, copies...)
}

// copyOf takes one of a replica's small files.
func (p *draft) copyOf(from *logview.Log, name string) (plan.Change, error) {
	path := filepath.Join(from.Dir, name)
	info, err := from.Source.Stat(path)
	p.did("copy", filepath.Join(p.Dir, name), "copy it from %s", from.Dir)
	return plan.Change{Path: filepath.Join(p.Dir, name), Content: plan.Range(from.Source, path, 0, info.Size)}, err
}

// begin plans a first, empty segment. What is lost then lies past the log's end.
func (p *draft) begin(base int64, with ...plan.Change) error {
	p.plan.Creates = p.Absent
	return p.apply(nil, append(with, plan.Change{Path: layout.Path(p.Dir, base, layout.Log)})...)
}

// beginAnew gives up a partition of which no segment is left. It starts where it
// used to, so that a leader refills all of it.
func (p *draft) beginAnew() error {
	var with []plan.Change
	id, err := p.OwnTopicID()
	if err != nil || p.Absent && !p.mayDrop() {
		return err
	}
	if p.Absent && id != "" {
		with = append(with, plan.Change{Path: filepath.Join(p.Dir, checkpoint.TopicIDFile), Content: plan.Bytes(checkpoint.FormatTopicID(id))})
	}
	p.did("write", p.Dir, "start the partition again, empty")
	return p.begin(p.Gone.First, with...)
}
