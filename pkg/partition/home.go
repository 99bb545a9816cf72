package partition

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// home is a log directory in which this process has partitions open. They share
// its lock, its clean-shutdown marker and its checkpoints.
type home struct {
	path  string // with no link in it
	lock  layout.Lock
	users int // guarded by homes

	mu      sync.Mutex // guards the rest, and the shared files
	writers []*Partition
	keeper  *Partition // of the marker; one of writers
}

var homes = struct {
	sync.Mutex
	byPath map[string]*home
}{byPath: map[string]*home{}}

func (p *Partition) enterHome() error {
	homes.Lock()
	defer homes.Unlock()
	path := vfs.Host.Real(p.place.LogDir)
	if p.home = homes.byPath[path]; p.home != nil {
		p.home.users++
		return nil
	}
	h := &home{path: path, users: 1}
	if err := h.lock.LogDir(p.place.LogDir); err != nil {
		return errors.Join(err, h.lock.Release())
	}
	p.home, homes.byPath[path] = h, h
	return nil
}

func (p *Partition) leaveHome() error {
	if p.home == nil {
		return nil
	}
	homes.Lock()
	defer homes.Unlock()
	if p.home.users--; p.home.users > 0 {
		return nil
	}
	delete(homes.byPath, p.home.path)
	return p.home.lock.Release()
}

// noLine stands for the offset of a partition that a checkpoint does not name.
const noLine = -1

// editLine changes, adds or removes the partition's line in one of the log
// directory's checkpoints. Outside a log directory it does nothing.
func (p *Partition) editLine(name string, edit func(offset int64) int64) error {
	if p.home == nil {
		return nil
	}
	p.home.mu.Lock()
	defer p.home.mu.Unlock()
	path := filepath.Join(p.place.LogDir, name)
	data, err := source.ReadFile(vfs.Host, path)
	if err != nil && !source.Missing(err) {
		return err
	}
	lines, fault := checkpoint.ParseOffsets(data)
	ours, was := func(l checkpoint.Offset) bool { return l.Partition == p.place.Partition }, int64(noLine)
	if i := slices.IndexFunc(lines, ours); i >= 0 {
		was = lines[i].Offset
	}
	line := checkpoint.Offset{Partition: p.place.Partition, Offset: edit(was)}
	switch {
	case line.Offset == was:
		return nil
	case fault != nil:
		return fmt.Errorf("%s: %w; run logtool recover first", path, fault)
	case line.Offset == noLine:
		data = checkpoint.FormatOffsets(slices.DeleteFunc(lines, ours))
	case was == noLine:
		data = checkpoint.FormatOffsets(append(lines, line))
	default:
		data = checkpoint.SetOffset(data, line)
	}
	attr, err := vfs.Like(p.place.LogDir, append([]string{name, layout.MetaProperties}, checkpoint.OffsetFiles...)...)
	if err != nil {
		return err
	}
	return vfs.Replace(path, p.statePath(scratchFile), bytes.NewReader(data), attr)
}

// lowerLine brings a line down to offset, if it lies above.
func (p *Partition) lowerLine(name string, offset int64) error {
	return p.editLine(name, func(was int64) int64 { return min(was, offset) })
}
