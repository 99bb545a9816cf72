package journal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/plan"
)

// prepareChange keeps what c removes, stages what it adds, and notes its step.
func (r *run) prepareChange(ctx context.Context, c change, j *journal, rec *record) error {
	n := r.nameOf(c.Path)
	if c.Line != nil {
		j.Steps = append(j.Steps, step{name: n, Op: opLine, Line: c.Line, Adds: c.Was == checkpoint.NoLine, phase: linePhase(c)})
		rec.Files = append(rec.Files, saved{name: n, Line: &checkpoint.Offset{Partition: c.Line.Partition, Offset: c.Was}, Became: c.Line.Offset})
		return nil
	}
	old, err := vfs.Host.Lstat(c.Path)
	exists := err == nil
	if source.Missing(err) {
		err = nil
	}
	switch {
	case err != nil:
		return err
	case !exists && c.Remove:
		return nil
	case exists && !old.Mode.IsRegular():
		return source.NotRegular(c.Path, old.Mode)
	}
	if c.Derive != nil {
		data, err := c.Derive()
		if err != nil {
			return err
		}
		c.Content = plan.Bytes(data)
	}
	was := saved{name: n}
	if c.movesTo != nil { // a kept link to a live log would be spoilt by a later cut
		was.Moved = filepath.Base(c.movesTo.Path)
	} else if exists && r.runDir != "" {
		if was, err = r.keep(ctx, c, old); err != nil {
			return err
		}
	}
	rec.Files = append(rec.Files, was)

	s := step{name: n, Op: opRemove, phase: phaseOf(n)}
	_, isLog := j.Before[n.Name]
	if _, suffix, _ := layout.Parse(n.Name); suffix == layout.Log || c.renamed {
		isLog = true
	}
	switch {
	case c.Remove:
		delete(j.After, n.Name)
	case isLog && exists && c.cuts():
		s.Op, s.Size = opCut, c.Content.Size()
	case r.bare:
		s.Op = opInstall
		s.unstaged, err = r.leaveUnstaged(c, old)
	default:
		s.Op = opInstall
		s.Staged, err = r.stage(ctx, c)
	}
	if c.renamed && err == nil {
		s.From, err = filepath.Base(c.whole), vfs.SyncFile(c.whole)
	}
	if isLog && c.Write != nil && err == nil {
		j.After[n.Name], err = digestFile(filepath.Join(r.pending, s.Staged), false)
	} else if isLog && !c.Remove && err == nil {
		j.After[n.Name], err = digestOf(c.Content, false)
	}
	j.Steps = append(j.Steps, s)
	return err
}

// cuts reports whether the file only loses its end, and no other name needs that.
func (c change) cuts() bool {
	return c.whole == "" && c.movesTo == nil && c.Write == nil && c.Content.PrefixOf(c.Path)
}

func (r *run) nextName() string {
	r.serial++
	return strconv.Itoa(r.serial)
}

// attrFor is the owner and mode of the file that is replaced, or of its neighbours.
func (r *run) attrFor(c change) (vfs.Attr, error) {
	if c.attr != nil {
		return *c.attr, nil
	}
	info, err := vfs.Host.Lstat(c.Path)
	if source.Missing(err) {
		return r.attr, nil
	}
	if phaseOf(r.nameOf(c.Path)) != logs { // a log without timestamps is retained by this
		info.ModTime = r.attr.ModTime
	}
	return info.Attr, err
}

func (r *run) stage(ctx context.Context, c change) (string, error) {
	staged := r.nextName()
	if c.whole != "" {
		return staged, linkOrCopy(c.whole, filepath.Join(r.pending, staged))
	}
	attr, err := r.attrFor(c)
	if err != nil {
		return "", err
	}
	if c.Write != nil {
		return staged, produce(filepath.Join(r.pending, staged), c.Change, attr)
	}
	return staged, write(ctx, filepath.Join(r.pending, staged), c.Content, attr)
}

// produce makes a synced file of what a change writes.
func produce(path string, c plan.Change, attr vfs.Attr) error {
	f, err := vfs.Create(path, attr)
	if err != nil {
		return err
	}
	file := io.NewOffsetWriter(f, 0)
	w := bufio.NewWriterSize(file, 256<<10)
	if err = c.Write(w); err == nil {
		err = w.Flush()
	}
	if size, _ := file.Seek(0, io.SeekCurrent); err == nil && size != c.Length {
		err = fmt.Errorf("%s: has changed since it was read", c.Path)
	}
	if err == nil {
		err = errors.Join(vfs.Host.SetAttr(path, attr), f.Sync())
	}
	return errors.Join(err, f.Close())
}

// write makes a synced file of some content. The limit keeps the copy's buffer small.
func write(ctx context.Context, path string, content plan.Content, attr vfs.Attr) error {
	r := content.Open()
	defer r.Close()
	return vfs.WriteFile(path, io.LimitReader(io.NewSectionReader(source.Cancellable(ctx, r), 0, content.Size()), content.Size()), attr)
}

// keep saves the bytes that a change removes.
func (r *run) keep(ctx context.Context, c change, old source.Info) (was saved, err error) {
	was = saved{name: r.nameOf(c.Path), Attr: old.Attr, Kept: r.nextName()}
	path := filepath.Join(r.runDir, was.Kept)
	var removed plan.Content
	var at int64
	drop := func(upTo int64) {
		if upTo > at {
			was.Pieces = append(was.Pieces, savedPiece{Kept: true, Position: removed.Size(), Length: upTo - at})
			removed.Append(plan.Range(vfs.Host, c.Path, at, upTo-at))
		}
	}
	for _, p := range c.Content.Pieces() {
		if p.Path == c.Path && p.Position >= at {
			drop(p.Position)
			was.Pieces = append(was.Pieces, savedPiece{Position: p.End - p.Length, Length: p.Length})
			at = p.Position + p.Length
		}
	}
	// A file that is cut in place cannot be kept by a link.
	if was.Pieces == nil && (c.Remove || c.Write != nil || phaseOf(was.name) != logs || !c.Content.PrefixOf(c.Path)) {
		err = linkOrCopy(c.Path, path)
	} else {
		drop(old.Size)
		err = write(ctx, path, removed, vfs.Attr{Mode: old.Mode, UID: old.UID, GID: old.GID})
	}
	if err == nil {
		was.Digest, err = digestFile(path, was.Pieces != nil)
	}
	return was, err
}

// linkOrCopy keeps a whole file at no cost where it can. That is sound because
// no step writes into such a file: it is removed, or another is renamed over it.
func linkOrCopy(from, to string) error {
	if vfs.Host.Link(from, to) != nil {
		return vfs.Copy(from, to)
	}
	return nil
}
