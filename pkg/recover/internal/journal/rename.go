package journal

import (
	"fmt"
	"path/filepath"
	"strings"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/segfile"
)

// findRenames marks each change whose content is all of another log that the run
// removes or replaces. Finishing a broker's swap is left a copy, which version 1 can say.
func (r *run) findRenames() error {
	logAt := map[string]*change{}
	for i, c := range r.changes {
		if c.Line == nil && phaseOf(r.nameOf(c.Path)) == logs && !strings.HasSuffix(c.Path, layout.Swap) {
			logAt[c.Path] = &r.changes[i]
		}
	}
	for i := range r.changes {
		c := &r.changes[i]
		pieces := c.Content.Pieces()
		if logAt[c.Path] != c || c.Remove || len(pieces) != 1 || pieces[0].Position != 0 {
			continue
		}
		from := logAt[pieces[0].Path]
		if from == nil || from == c || from.movesTo != nil {
			continue
		}
		info, err := vfs.Host.Lstat(from.Path)
		if err != nil {
			return err
		}
		if info.Size == c.Content.Size() {
			c.whole, c.renamed, from.movesTo = from.Path, true, c
		}
	}
	return nil
}

// inOrder lists the changes so that a log gets its new name before it loses the
// old one. Of logs that trade names, one has only its staged link for a moment.
func (r *run) inOrder() (list []*change) {
	seen := map[*change]bool{nil: true}
	var add func(*change)
	add = func(c *change) {
		if !seen[c] {
			seen[c] = true
			add(c.movesTo)
			list = append(list, c)
		}
	}
	for i := range r.changes {
		add(&r.changes[i])
	}
	return list
}

// keepNameless saves, as a writer does a cut tail, each log that an abandoned run
// has not given its new name, unless the old name still holds it.
func (j *journal) keepNameless(pending string, now digests) error {
	for _, s := range j.Steps {
		if s.From == "" || now[s.From].same(j.Before[s.From]) {
			continue
		}
		staged := filepath.Join(pending, s.Staged)
		waiting, err := source.Exists(vfs.Host, staged)
		for n := 1; waiting && err == nil; n++ {
			kept := filepath.Join(filepath.Dir(pending), fmt.Sprintf("%s%s-at-0.%d", segfile.CutPrefix, s.From, n))
			if waiting, err = source.Exists(vfs.Host, kept); !waiting && err == nil {
				err = vfs.Host.Rename(staged, kept)
			}
		}
		if err != nil {
			return err
		}
	}
	return vfs.SyncDir(filepath.Dir(pending))
}
