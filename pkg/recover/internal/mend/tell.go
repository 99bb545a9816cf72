package mend

import (
	"logtool/pkg/recover/internal/check"
)

// Told is a finding in words, with no hold on its facts.
type Told struct {
	check.Finding
	check.Words
	FileBytes int64 // of a damaged log
	// Choices stand on a partition's first finding that needs a decision.
	Choices []Choice
}

func told(d *check.Diagnosis, f *check.Finding) Told {
	t := Told{Finding: *f, Words: check.Tell(d, f)}
	t.Fact = nil
	return t
}

// Tell words a diagnosis, with what would mend each finding.
func Tell(d *check.Diagnosis) ([]Told, error) { return newDraft(d, false).tell(d.Findings) }

// TellShared words the findings that belong to no partition.
func TellShared(findings []*check.Finding) (all []Told) {
	for _, f := range findings {
		all = append(all, told(nil, f))
	}
	return all
}

func (p *draft) tell(findings []*check.Finding) (all []Told, err error) {
	var choices []Choice
	for _, f := range findings {
		if f.Code == "" {
			continue
		}
		t, remedy := told(p.Diagnosis, f), p.remedy(f)
		d, damaged := f.Fact.(*check.Damage)
		if damaged = damaged && f.Code != check.UnknownFormat; damaged {
			t.FileBytes = d.Segment.Size
		}
		switch run, stray := f.Fact.(check.EpochRun); {
		case p.Once() || f.Severity == check.Note && remedy == nil:
		case remedy != nil && remedy.altersLog && p.blocked:
			t.Fix = p.RecoverCommand("--force")
		case remedy != nil || f.PastEnd && p.TailRemains() && t.Fix == "":
			t.Fix = p.RecoverCommand()
		case stray:
			if _, ok := p.healedEpoch(run); ok {
				t.Fix = p.RecoverCommand("--heal")
			}
		case f.Code == check.TornTail:
			var notes string
			var flags []string
			notes, flags, err = p.tailNotes(d)
			t.Message, t.Fix = t.Message+notes, p.RecoverCommand(flags...)
		case damaged:
			if choices == nil {
				choices, err = p.choices()
				t.Choices = choices
			}
			if err == nil { // without a replica at hand, the next best is what to run
				t.Fix = choices[1].Command
			}
		}
		if all = append(all, t); err != nil {
			return nil, err
		}
	}
	return all, nil
}
