package mend

import (
	"fmt"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/say"
)

// Shortfall is what a plan takes from the end of a log. A power cut gives every
// partition one, so it is kept in figures until it is told.
type Shortfall struct {
	end     *int64 // if the log then ends below what it had, or had acknowledged
	givenUp []givenUp
}

// givenUp is offsets that the checkpoints had as safe.
type givenUp struct {
	checkpoint.Range
	from, to *int64 // the times between which they were written
	fill     string // the command that gets them back
}

// add notes a loss, in the place of an earlier one that it extends.
func (s *Shortfall) add(g givenUp) {
	if n := len(s.givenUp) - 1; n >= 0 && s.givenUp[n].First == g.First {
		s.givenUp = s.givenUp[:n]
	}
	s.givenUp = append(s.givenUp, g)
}

// Acknowledged words the losses that the checkpoints had as safe.
func (s Shortfall) Acknowledged(dir string) (all []Told) {
	for _, g := range s.givenUp {
		t := Told{Finding: check.Finding{Code: check.MissingOffsets, Severity: check.Error, Path: dir, First: new(g.First), Last: new(g.Last)}, FromTime: g.from, ToTime: g.to}
		t.Message = say.Offsets(g.First, g.Last) + " were acknowledged, and are lost here"
		t.Broker, t.Fix = "if this replica leads, the others truncate to match", "fill from a replica before this node starts: "+g.fill
		all = append(all, t)
	}
	return all
}

// Warnings says what the lower end means for the other replicas.
func (s Shortfall) Warnings(dir string) []string {
	if s.end == nil {
		return nil
	}
	return []string{fmt.Sprintf("%s: the log now ends at offset %d. This replica must not be elected leader while another holds more: that one would truncate to match", dir, *s.end)}
}
