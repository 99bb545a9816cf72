package check

import (
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// indexBudget is how much of the rebuilt indexes waits in memory for the plan to
// be applied. The rest is derived a second time, so that memory stays flat.
const indexBudget = 16 << 20

func (e *Env) retain(f IndexFault) IndexFault {
	switch {
	case e.Interval == 0:
		f.Data = nil
	case e.indexesHeld.Add(int64(len(f.Data))) > indexBudget:
		f.Data, f.Dropped = nil, len(f.Data) > 0
	default:
		f.Data = slices.Clip(slices.Clone(f.Data))
	}
	return f
}

// Rederive gives a function that reads the segment once more, for an index that
// was let go. It holds on to no diagnosis.
func (p *Diagnosis) Rederive(x IndexFault) func() ([]byte, error) {
	env, ref, trim, timed := p.Env, x.Segment.Ref, x.Need == Trim, x.Suffix == layout.TimeIndex
	ref.Path = x.Segment.Holder
	return func() ([]byte, error) {
		f, err := segfile.Open(env.Ctx, ref)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		if trim {
			return map[bool]evidence.Table{false: f.Offsets, true: f.Times}[timed].Load()
		}
		f.Log, f.MaxBytes = &metered{Meter: env.Meter, ctx: env.Ctx, r: f.Log}, env.MaxBatchBytes
		scanner, indexes := f.Scan(scan.Options{Workers: env.Workers}), derive.NewIndexes(ref.Base)
		defer scanner.Close()
		for scanner.Next() {
			if it := scanner.Item(); it.Kind == scan.Intact {
				indexes.Add(&it.Header, it.Position, env.Interval)
			}
		}
		if indexes.Seal(); timed {
			return indexes.Times.Data, scanner.Err()
		}
		return indexes.Offsets.Data, scanner.Err()
	}
}
