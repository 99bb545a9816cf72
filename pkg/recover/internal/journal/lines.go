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
	put   []checkpoint.Offset // lines that come or go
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
			if w.runs = append(w.runs, p); p.steps[0].putsLine() {
				w.put = append(w.put, *p.steps[0].Line)
			} else {
				w.lines = append(w.lines, *p.steps[0].Line)
			}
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
	if err != nil && !source.Missing(err) {
		return err
	}
	data := checkpoint.SetOffset(old, w.lines...)
	for _, line := range w.put {
		data = checkpoint.PutOffset(data, line)
	}
	if bytes.Equal(data, old) { // a run that was killed may not have synced it
		return vfs.SyncDir(filepath.Dir(path))
	}
	attr, err := vfs.Like(filepath.Dir(path), filepath.Base(path), layout.MetaProperties)
	if err == nil {
		err = replace(w.runs[0].place, path, data, attr)
	}
	if errors.Is(err, syscall.ENOSPC) && w.put == nil && slices.ContainsFunc(w.runs, func(p *Progress) bool { return p.inPlace }) {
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
