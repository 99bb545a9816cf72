package mend

import (
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
)

// remedy is a repair that needs no flag.
type remedy struct {
	action, text string
	altersLog    bool // as removing a snapshot does too
	changes      []plan.Change
}

func (r *remedy) on(f *check.Finding) plan.Action {
	return plan.Action{Action: r.action, Path: f.Path, Message: r.text}
}

func removes(f *check.Finding, altersLog bool, text string) *remedy {
	return &remedy{"remove", text, altersLog, []plan.Change{{Path: f.Path, Remove: true}}}
}

func writes(f *check.Finding, action, text string, data []byte) *remedy {
	return &remedy{action, text, false, []plan.Change{{Path: f.Path, Content: plan.Bytes(data)}}}
}

// remedy gives the repair of a finding; nil if it has none, or none yet.
func (p *draft) remedy(f *check.Finding) *remedy {
	// While a bad tail stays, the log end may yet move back up.
	if f.PastEnd && p.TailRemains() || p.Live && f.Severity == check.Note && f.Code != "" {
		return nil
	}
	switch fact := f.Fact.(type) {
	case check.IndexFault:
		return p.mendIndex(f, fact)
	case check.Remnant:
		if !p.SwapStays() && !p.Witnesses(f.Path) && (!p.Undelete || filepath.Ext(f.Path) != layout.Deleted) {
			return removes(f, p.swapping(), "remove it")
		}
	case check.Swap:
		return p.mendSwap(f, fact)
	case check.BadSnapshot:
		return removes(f, true, "remove it")
	case check.BadKRaftSnapshot:
		if fact.Covered {
			return removes(f, true, "remove it: an older snapshot and the log cover it")
		}
	case check.WrongEpochs:
		if fact.Tiered && p.replicaEpochs == nil {
			return nil
		} else if fact.Tiered {
			fact.Want = p.Reconcile(p.replicaEpochs)
		}
		return writes(f, "rebuild", "rebuild it from the log, keeping what the log cannot tell", checkpoint.FormatEpochs(fact.Want))
	case check.AskedID:
		return writes(f, "write", fmt.Sprintf("write topic id %s, as asked", fact.Has), checkpoint.FormatTopicID(fact.Has))
	case check.WrongID:
		if fact.Has == "" && fact.Right != "" && fact.Rival == "" {
			return writes(f, "write", fmt.Sprintf("write topic id %s, from the metadata log", fact.Right), checkpoint.FormatTopicID(fact.Right))
		}
	case check.LinePastEnd:
		if !fact.Tiered {
			return p.setsLine(f.Path, fact.Offset, fact.Want)
		}
	case check.BadQuorumState:
		return p.mendQuorumState(f)
	case check.WrongReadOffset:
		return mendReadOffset(f, fact)
	case check.Interrupted: // only a dry run meets one
		return &remedy{action: "finish", text: "finish the interrupted change; the rest of this plan may then differ"}
	}
	return nil
}

func (p *draft) setsLine(path string, was, offset int64) *remedy {
	line := plan.Change{Path: path, Line: &checkpoint.Offset{Partition: p.Files.ID, Offset: offset}, Was: was}
	return &remedy{"set-line", fmt.Sprintf("set %s-%d to %d", p.Topic, p.Number, offset), false, []plan.Change{line}}
}

func (p *draft) mendIndex(f *check.Finding, x check.IndexFault) *remedy {
	r := writes(f, "rebuild", "rebuild it from the log", x.Data)
	switch {
	case x.Need == check.Leave || len(p.Misnamed()) > 0 || !x.Segment.Shifted && p.Witnesses(f.Path) || x.Segment.Swapped() && p.SwapStays():
		return nil
	case x.Suffix == layout.TxnIndex && len(x.Data) == 0:
		r = removes(f, false, "remove it: no transaction is aborted in the segment")
	case x.Need == check.Trim:
		r.action, r.text = "trim", "trim its padding"
	}
	if r.altersLog = x.Segment.Swapped(); x.Dropped {
		r.changes[0].Derive = p.Rederive(x)
	}
	return r
}

// swapping reports whether a .swap is to take the place of segments. The other
// leftovers then go with it, or stay with it.
func (p *draft) swapping() bool { return slices.ContainsFunc(p.Segments, (*check.Segment).Swapped) }

func (p *draft) mendSwap(f *check.Finding, swap check.Swap) *remedy {
	if p.SwapStays() {
		return nil
	} else if swap.Spare {
		return removes(f, p.swapping(), "remove it: the segments that it was made from are sound")
	}
	s := p.Segments[p.Holding(swap.Base)]
	changes := []plan.Change{{Path: s.Path, Content: p.plan.Content(s.Holder, s.Size)}}
	for _, base := range swap.Covers {
		changes = append(changes, p.removal(base)...)
	}
	return &remedy{"swap", "put it in the place of the segments that it covers", true, append(changes, plan.Change{Path: f.Path, Remove: true})}
}

// Shared plans the repairs of a log directory's own files, which go with the
// run of one of its partitions. corrected has the partitions' new lines.
func Shared(findings []*check.Finding, corrected []plan.Change) (p plan.Plan, mended []*check.Finding) {
	for _, f := range findings {
		if r := sharedRemedy(f, corrected); r != nil {
			p, mended = p.With(r.changes...), append(mended, f)
			p.Actions = append(p.Actions, r.on(f))
		}
	}
	return p, mended
}

func sharedRemedy(f *check.Finding, corrected []plan.Change) *remedy {
	broken, ok := f.Fact.(check.BrokenCheckpoint)
	if !ok {
		return nodeRemedy(f)
	}
	offsets, lines := map[checkpoint.Partition]int64{}, slices.Clone(broken.Claims)
	for _, c := range corrected {
		if c.Path == f.Path {
			offsets[c.Line.Partition] = c.Line.Offset
		}
	}
	for i, line := range lines {
		if offset, ok := offsets[line.Partition]; ok {
			lines[i].Offset = offset
		}
	}
	text := "rewrite it with its " + say.Plural(int64(len(lines)), "sound line")
	if filepath.Base(f.Path) == checkpoint.LogStart {
		text += "; records deleted from a partition that has lost its line may return"
	}
	return writes(f, "rewrite", text, checkpoint.FormatOffsets(lines))
}
