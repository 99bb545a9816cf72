package recover

import (
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// indexBudget is how much of the rebuilt indexes waits in memory for the plan to
// be applied. The rest is derived a second time, so that memory stays flat.
const indexBudget = 16 << 20

func (j *job) retain(f indexFault) indexFault {
	switch {
	case !j.repairing:
		f.data = nil
	case j.indexesHeld.Add(int64(len(f.data))) > indexBudget:
		f.data, f.dropped = nil, len(f.data) > 0
	default:
		f.data = slices.Clip(slices.Clone(f.data))
	}
	return f
}

// reportIndexes turns a segment's index faults into findings. A file that is
// sound and still to be rebuilt gets a finding with no code, which only a plan sees.
func (p *part) reportIndexes(s *segment) {
	again := &rederived{job: p.job, segment: s}
	for _, fault := range s.scanned.faults {
		path := s.Sidecar(fault.suffix)
		f := &finding{Finding: Finding{Path: path}}
		if fault.code != "" {
			f = newFinding(fault.code, fault.severity, path, fault.message)
		}
		if p.findings = append(p.findings, f); fault.broker != "" {
			f.Broker = fault.broker
		}
		change := journal.Change{Path: path, Content: journal.Bytes(fault.data), Remove: fault.suffix == layout.TxnIndex && len(fault.data) == 0}
		if fault.dropped {
			change.Derive = func() ([]byte, error) { return again.index(fault) }
		}
		switch {
		case s.swapped() && (p.blocked || p.swapStays()) && !s.edited:
		case fault.action == "" && fault.severity != Note:
			f.Fix = "mend the damage in the log first: " + p.recoverCommand()
		case fault.action == "":
		case change.Remove:
			p.mends(f, "remove", "remove it: no transaction is aborted in the segment", change)
		case fault.action == "trim":
			p.mends(f, "trim", "trim its padding", change)
		default:
			p.mends(f, "rebuild", "rebuild it from the log", change)
		}
	}
}

// rederived reads a segment once more for indexes that were let go.
type rederived struct {
	job     *job
	segment *segment
	indexes *derive.Indexes
}

func (r *rederived) index(fault indexFault) ([]byte, error) {
	s := r.segment
	if fault.action == "trim" {
		f, err := segfile.Open(r.job.ctx, s.Ref)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		if fault.suffix == layout.Index {
			return f.Offsets.Load()
		}
		return f.Times.Load()
	}
	if r.indexes == nil {
		content := s.content.Open()
		defer content.Close()
		f := segfile.File{Ref: s.Ref, Log: &metered{ctx: r.job.ctx, r: content, meter: &r.job.meter}, Size: s.content.Size()}
		scanner, indexes := f.Scan(scan.Options{Workers: r.job.workers()}), derive.NewIndexes(s.Base)
		defer scanner.Close()
		for scanner.Next() {
			if it := scanner.Item(); it.Kind == scan.Intact {
				indexes.Add(&it.Header, it.Position, r.job.interval)
			}
		}
		if indexes.Seal(); scanner.Err() != nil {
			return nil, scanner.Err()
		}
		r.indexes = &indexes
	}
	data := r.indexes.Offsets.Data
	if fault.suffix == layout.TimeIndex {
		data = r.indexes.Times.Data
	}
	if faults := s.scanned.faults; !slices.ContainsFunc(faults, func(f indexFault) bool { return f.dropped && f.suffix == layout.Index }) || fault.suffix == layout.Index {
		r.indexes = nil // the offset index is asked for last
	}
	return data, nil
}
