package mend

import (
	"strings"

	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
)

// Result is what was decided for one partition. It holds on to no diagnosis.
type Result struct {
	Plan               plan.Plan // without its lists, between Pack and Unpack
	Findings           []Told    // that will remain
	Shortfall          Shortfall
	Warnings, Refusals []string
	// Corrected has the lines for checkpoints that can only be rewritten whole.
	Corrected []plan.Change
	// Exposed is a log whose damage stays, and would be cut by a start without
	// the marker. If Partial, there may be others.
	Exposed string
	Partial bool
	Scope   *check.Scope // in which to diagnose what the plan leaves

	packed plan.Packed
}

// Allow adds a risk to each command in the advice that repairs the partition.
func (r *Result) Allow(dir string, risk Risks) {
	add := func(advice *string) {
		if strings.Contains(*advice+" ", say.Command("recover", dir)+" ") && !strings.Contains(*advice, risk.Flag()) && !strings.Contains(*advice, "--topic-id") {
			*advice += " " + risk.Flag()
		}
	}
	for i, f := range r.Findings {
		add(&r.Findings[i].Fix)
		for n := range f.Choices {
			add(&f.Choices[n].Command)
		}
	}
	for i := range r.Shortfall.givenUp {
		add(&r.Shortfall.givenUp[i].fill)
	}
}

// Pack makes the result small while it waits, since those of all partitions are held at once.
func (r *Result) Pack() {
	r.Unpack()
	if r.packed = r.Plan.Pack(); !r.Partial {
		r.Scope = nil
	}
}

// Unpack gives the plan its changes, actions and losses back, if it is packed.
func (r *Result) Unpack() {
	r.Plan.Unpack(r.packed)
	r.packed = plan.Packed{}
}
