package journal

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"syscall"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// A bare run has no room for a journal. It takes the same steps, but frees space
// first and writes each small file only when its step has come.

// unstaged is the file that a bare run's step installs.
type unstaged struct {
	data  []byte
	attr  vfs.Attr
	grows int64 // bytes, beyond the old file's
}

// errUnrecorded means that a bare run has not freed enough for a state file.
var errUnrecorded = errors.New("no room to record the loss")

func blocks(size int64) int64 { return (size + block - 1) / block * block }

// fitsBare reports whether the run copies no log, and frees what its small files take.
func (r *run) fitsBare(free int64) bool {
	if r.Frugal || r.creates || r.undoes != "" {
		return r.Frugal
	}
	var state int64
	var cuts, setsLines bool
	for _, c := range r.changes {
		old, _ := vfs.Host.Lstat(c.Path) // preparing reports any failure
		size, phase := c.Content.Size(), phaseOf(r.nameOf(c.Path))
		if c.Derive != nil {
			data, _ := c.Derive()
			size = int64(len(data))
		}
		switch freed := blocks(old.Size) - blocks(size); {
		case c.Line != nil:
			setsLines = setsLines || linePhase(c) == lines
		case c.Write != nil || !c.Remove && (phase == sharedFiles || phase == logs && !c.cuts()):
			return false
		case phase == stateFirst:
			state += blocks(size) + block
		case old.Mode == 0: // a new file comes by way of the state directory
			free -= blocks(size) + block
		case phase != offsetIndexes || freed < 0: // those go too late to help
			free, cuts = free+freed, cuts || phase == logs
		}
	}
	// A cut need not wait for the record of its loss: the lines can, and bear witness meanwhile.
	return free >= state || free >= 0 && cuts && setsLines
}

func (r *run) leaveUnstaged(c change, old source.Info) (*unstaged, error) {
	attr, err := r.attrFor(c)
	if err != nil {
		return nil, err
	}
	content := c.Content.Open()
	defer content.Close()
	data, err := io.ReadAll(io.NewSectionReader(content, 0, c.Content.Size()))
	return &unstaged{data, attr, c.Content.Size() - old.Size}, err
}

// growth orders a bare run's steps within a phase.
func (s step) growth() int64 {
	if s.unstaged == nil || s.phase == logs {
		return -1 << 62
	}
	return s.unstaged.grows
}

// agreeing is the size of the entries that an offset index will still begin with.
// They are right for the log before and after its cut, and keep their blocks.
func (u *unstaged) agreeing(path string) (int64, error) {
	if u == nil {
		return 0, nil
	}
	old, err := source.ReadFile(vfs.Host, path)
	n := 0
	for n < min(len(old), len(u.data)) && old[n] == u.data[n] {
		n++
	}
	const entry = 8
	return int64(n - n%entry), err
}

// putUnstaged cuts the file, or replaces it, or as a last resort writes into its blocks.
func (s step) putUnstaged(place layout.Partition, path string) error {
	data := s.unstaged.data
	old, readErr := source.ReadFile(vfs.Host, path)
	if readErr != nil && !source.Missing(readErr) {
		return readErr
	} else if readErr == nil && bytes.HasPrefix(old, data) {
		return vfs.Cut(path, int64(len(data)))
	}
	switch err := replace(place, path, data, s.unstaged.attr); {
	case !errors.Is(err, syscall.ENOSPC):
		return err
	case s.State:
		return errUnrecorded
	case readErr != nil:
		return err
	}
	// Zeros before the count keep the length, so that a broker can read the file at any moment.
	if pad := len(old) - len(data); s.Name == checkpoint.EpochFile && 0 < pad && pad < block {
		data = bytes.Replace(data, []byte("\n"), []byte("\n"+strings.Repeat("0", pad)), 1)
	}
	return vfs.Overwrite(path, data)
}
