package journal

import (
	"bytes"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"syscall"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// rewrite is the lines that some runs set in one checkpoint.
type rewrite struct {
	lines []checkpoint.Offset
	runs  []*Progress
}

// setLines takes the lines that each run has come to.
func setLines(runs []*Progress) {
	rewrites := map[string]*rewrite{}
	for _, p := range runs {
		for ; len(p.steps) > 0 && p.steps[0].Op == opLine; p.steps = p.steps[1:] {
			path := p.steps[0].path(p.place)
			if rewrites[path] == nil {
				rewrites[path] = new(rewrite)
			}
			w := rewrites[path]
			w.lines, w.runs = append(w.lines, *p.steps[0].Line), append(w.runs, p)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(rewrites)) {
		w := rewrites[path]
		if err := w.apply(path); err != nil {
			for _, p := range w.runs {
				p.fail(err)
			}
		}
	}
}

func (w *rewrite) apply(path string) error {
	old, err := source.ReadFile(vfs.Host, path)
	if source.Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	data := checkpoint.SetOffset(old, w.lines...)
	if bytes.Equal(data, old) { // a run that was killed may not have synced it
		return vfs.SyncDir(filepath.Dir(path))
	}
	attr, err := vfs.Like(filepath.Dir(path), filepath.Base(path))
	if err == nil {
		err = replace(w.runs[0].place, path, data, attr)
	}
	if errors.Is(err, syscall.ENOSPC) && slices.ContainsFunc(w.runs, func(p *Progress) bool { return p.inPlace }) {
		// No other byte moves, so a crash cannot spoil another line.
		if data = checkpoint.SetOffsetPadded(old, w.lines...); len(data) == len(old) {
			return vfs.Overwrite(path, data)
		}
	}
	return err
}

// replace swaps new content in for a small file, by way of the state directory.
func replace(place layout.Partition, path string, data []byte, attr vfs.Attr) error {
	state, err := layout.MakeStateDir(place.Dir)
	if err == nil {
		err = vfs.Replace(path, filepath.Join(state, tempFile), bytes.NewReader(data), attr)
		_ = vfs.Remove(state) // goes only if it is empty
	}
	return err
}
