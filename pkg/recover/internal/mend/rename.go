package mend

import (
	"errors"
	"fmt"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
	"slices"
)

// putInPlace gives misnamed segments their names, and brings back each .deleted
// log that is the only copy of its records. Neither loses anything.
func (p *draft) putInPlace() error {
	var moves, removals []plan.Change
	move := func(from, to string) error {
		info, err := p.Source.Stat(from)
		if from == to || source.Missing(err) {
			return nil
		}
		moves, removals = append(moves, plan.Change{Path: to, Content: p.plan.Content(from, info.Size)}), append(removals, plan.Change{Path: from, Remove: true})
		return err
	}
	rename := func(base int64, from func(suffix string) string) (err error) {
		for _, suffix := range append([]string{layout.Log}, layout.Indexes...) {
			err = errors.Join(err, move(from(suffix), layout.Path(p.Dir, base, suffix)))
		}
		return err
	}
	var err error
	for _, s := range p.Misnamed() {
		err = errors.Join(err, rename(s.Base, func(suffix string) string {
			return map[bool]string{true: s.Path, false: s.Sidecar(suffix)}[suffix == layout.Log]
		}))
		p.did("rename", s.Path, "rename it to %s", layout.Name(s.Base, layout.Log))
		p.plan.MendsInside, p.plan.Urgent = true, true
	}
	for _, d := range p.Damage {
		base, ok, readErr := p.Restorable(d)
		if err = errors.Join(err, readErr); ok && len(moves) == 0 {
			err = errors.Join(err, rename(base, func(suffix string) string { return layout.Path(p.Dir, base, suffix+layout.Deleted) }))
			p.did("rename", d.Hole.Copy, "bring it back: it is the only copy within %s", say.Offsets(d.Hole.First, d.Hole.Last))
		}
	}
	if len(moves) == 0 || err != nil {
		return err
	}
	removals = slices.DeleteFunc(removals, func(r plan.Change) bool {
		return slices.ContainsFunc(moves, func(m plan.Change) bool { return m.Path == r.Path })
	})
	if err = p.step(true, nil, append(moves, removals...)); err != nil || len(p.Misnamed()) > 0 {
		return err
	}
	return p.putInPlace()
}

// refuseUnsettled is for commands that go by the segments' names.
func (p *draft) refuseUnsettled() error {
	if s := p.Misnamed(); len(s) > 0 {
		return fmt.Errorf("%s: its name does not fit its offsets; first run %s", s[0].Path, p.RecoverCommand())
	} else if p.swapping() {
		return p.Listing.RefuseSwap()
	}
	return nil
}
