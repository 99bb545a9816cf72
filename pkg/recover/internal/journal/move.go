package journal

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/plan"
)

// move renames a run's directory, once all else is done. No journal holds it: a
// run that is interrupted leaves the directory whole, under one name or the other.
// A nil move does nothing.
type move struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Aside is the name for a directory that stands at To.
	Aside string `json:"aside"`

	back bool
}

func moveOf(p plan.Plan) *move {
	if p.Becomes == "" {
		return nil
	}
	from := filepath.Base(p.Place.Dir)
	sum := sha256.Sum256([]byte(from))
	return &move{From: from, To: p.Becomes, Aside: fmt.Sprintf("%s.%x-%s", p.Becomes, sum[:16], layout.Stray)}
}

func (m *move) inverse() *move {
	if m == nil {
		return nil
	}
	return &move{m.From, m.To, m.Aside, true}
}

func (m *move) check() error {
	if m != nil && (!plain(m.From) || !plain(m.To) || !plain(m.Aside)) {
		return fmt.Errorf("the move of %q is malformed", m.From)
	}
	return nil
}

func (m *move) destination(place layout.Partition) layout.Partition {
	if m != nil {
		place.Dir = filepath.Join(filepath.Dir(place.Dir), m.To)
	}
	return place
}

// clear removes what an interrupted move has staged. Nothing resumes a run in a
// set-aside directory, and the new plan has all that the old one had.
func (m *move) clear(place layout.Partition) error {
	if m == nil || m.back {
		return nil
	}
	pending := layout.StatePath(place.Dir, layout.PendingDir)
	for _, dir := range []string{filepath.Dir(pending), pending} {
		if err := layout.RefuseLink(dir); err != nil {
			return err
		}
	}
	return vfs.RemoveTree(pending)
}

func (m *move) take(place layout.Partition) error {
	if m == nil {
		return nil
	}
	renames := [][2]string{{m.To, m.Aside}, {m.From, m.To}}
	if m.back {
		renames = [][2]string{{m.To, m.From}, {m.Aside, m.To}}
	}
	parent := filepath.Dir(place.Dir)
	for _, names := range renames {
		err := vfs.Host.Rename(filepath.Join(parent, names[0]), filepath.Join(parent, names[1]))
		if err == nil {
			err = vfs.SyncDir(parent)
		} else if source.Missing(err) && (names[0] == m.Aside || names[1] == m.Aside) {
			continue
		}
		if err != nil {
			return err
		}
	}
	return nil
}
