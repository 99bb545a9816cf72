package mend

import (
	"cmp"
	"slices"

	"logtool/pkg/recover/internal/check"
)

// Told is a finding in words, with no hold on its facts.
type Told struct {
	check.Finding
	check.Words
	FileBytes int64 // of a damaged log
	// Of offsets that are gone: the file that shows it, and their time.
	Witness          string
	FromTime, ToTime *int64
	// Choices stand on a partition's first finding that needs a decision.
	Choices []Choice
}

func told(d *check.Diagnosis, f *check.Finding) Told {
	t := Told{Finding: *f, Words: check.Tell(d, f)}
	t.Fact, t.First, t.Last = nil, own(t.First), own(t.Last)
	return t
}

// own copies a number that may lie in a diagnosis, which would otherwise stay in memory.
func own(n *int64) *int64 {
	if n == nil {
		return nil
	}
	return new(*n)
}

// Tell words a diagnosis, with what would mend each finding.
func Tell(d *check.Diagnosis) ([]Told, error) { return newDraft(d, 0).tell(d.Findings) }

// TellShared words the findings that belong to no partition.
func TellShared(findings []*check.Finding) (all []Told) {
	for _, f := range findings {
		all = append(all, told(nil, f))
	}
	return all
}

func (p *draft) tell(findings []*check.Finding) (all []Told, err error) {
	var decision string // the fix of all damage that needs one
	for _, f := range findings {
		if f.Code == "" {
			continue
		}
		t, remedy := told(p.Diagnosis, f), p.remedy(f)
		d, damaged := f.Fact.(*check.Damage)
		if damaged = damaged && f.Code != check.UnknownFormat; damaged && d.Length > 0 {
			t.FileBytes = d.Segment.Size
		}
		restorable := false
		if damaged && d.Hole != nil {
			t.FromTime, t.ToTime = d.Period()
			t.FromTime, t.ToTime = own(t.FromTime), own(t.ToTime)
			if _, restorable, err = p.Restorable(d); err != nil {
				return nil, err
			}
			t.Witness = d.Hole.Witness
		}
		switch run, stray := f.Fact.(check.EpochRun); {
		case p.Once() || f.Severity == check.Note && remedy == nil:
		case remedy != nil && remedy.altersLog && p.blocked:
			t.Fix = p.RecoverCommand(StaleMarker.Flag())
		case remedy != nil || restorable || len(p.Misnamed()) > 0 && f.Code != check.UnknownFormat && !damaged && !stray && t.Fix == "":
			t.Fix = p.RecoverCommand()
		case !damaged && t.Fix == "" && !stray && p.Witnesses(f.Path):
			t.Fix = "it stays as a witness until the damage is mended or the loss accepted"
		case f.PastEnd && p.TailRemains() && t.Fix == "":
			t.Fix = p.RecoverCommand()
		case stray:
			if _, ok := p.healedEpoch(run); ok {
				t.Fix = p.RecoverCommand("--heal")
			}
		case f.Fact == check.Fact(p.Gone):
			t.Witness, t.Choices = p.Gone.Witness, p.waysBack(f)
			t.Fix = cmp.Or(t.Fix, "with a copy of a healthy replica: "+t.Choices[0].Command)
		case f.Code == check.TornTail:
			var notes string
			var flags []string
			notes, flags, err = p.tailNotes(d)
			t.Message, t.Fix = t.Message+notes, p.RecoverCommand(flags...)
		case damaged:
			if decision == "" {
				t.Choices, decision, err = p.choices()
			}
			t.Fix = decision
		}
		if all = append(all, t); err != nil {
			return nil, err
		}
	}
	return slices.Clone(all), nil
}
