// Package rescue copies a directory from a disk that may be failing. It reads each
// block once, puts zeros where it cannot, and goes on where an earlier call stopped.
package rescue

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

const maxDepth = 8 // only a loop of links goes deeper

// Copy is the copying of one directory.
type Copy struct {
	Source   source.Tree
	From, To string
	// Live means that a broker is at work there, so that a file may go or shrink.
	Live bool
	// Pace is told of the bytes as they are read, and may wait or fail.
	Pace func(n, done, total int64) error

	state       *state
	items       []item
	done, total int64
	buf         []byte
}

type item struct {
	name string // below From
	source.Info
	unreadable bool // not even its size or its entries are known
}

// Gap is a part of a file that could not be read. With a Length of 0, it is a
// whole file or directory of which nothing is known.
type Gap struct {
	Name             string
	Position, Length int64
}

// Open reads what earlier calls have done. origin names the source, whatever its spelling.
func (c *Copy) Open(origin string) (err error) {
	c.state, err = load(c.To, origin)
	return err
}

// Finished reports whether all is copied. The copy is then never written to again.
func (c *Copy) Finished() bool { return c.state.finished }

// Gaps lists what could not be read, in any call.
func (c *Copy) Gaps() (gaps []Gap) {
	for _, name := range c.state.order {
		for _, r := range c.state.files[name].Gaps {
			gaps = append(gaps, Gap{name, r[0], r[1]})
		}
	}
	return gaps
}

// List finds what there is to copy, and gives its size.
func (c *Copy) List() (int64, error) {
	info, err := c.Source.Stat(c.From)
	if err == nil {
		err = c.list(item{name: ".", Info: info}, 0)
	}
	return c.total, err
}

// list puts a directory's files before its directories, so that beside a broker
// the checkpoints are not ahead of the logs.
func (c *Copy) list(dir item, depth int) error {
	path := filepath.Join(c.From, dir.name)
	entries, err := c.Source.ReadDir(path)
	if dir.unreadable = err != nil; err != nil && (depth == 0 || !mediaFault(err)) {
		return err
	} else if depth > maxDepth {
		return fmt.Errorf("%s: lies more than %d directories deep", path, maxDepth)
	}
	c.items = append(c.items, dir)
	var dirs []item
	for _, e := range entries {
		if depth == 0 && slices.Contains(notCopied, e.Name) {
			continue
		}
		it := item{name: filepath.Join(dir.name, e.Name)}
		it.Info, err = c.Source.Stat(filepath.Join(path, e.Name))
		switch it.unreadable = mediaFault(err); {
		case source.Missing(err) && c.Live:
		case err != nil && !it.unreadable:
			return err
		case it.Mode.IsDir():
			dirs = append(dirs, it)
		case !it.Mode.IsRegular():
			return source.NotRegular(filepath.Join(path, e.Name), it.Mode)
		default:
			c.items, c.total = append(c.items, it), c.total+it.Size
		}
	}
	for _, d := range dirs {
		if err := c.list(d, depth+1); err != nil {
			return err
		}
	}
	return nil
}

var notCopied = []string{layout.LockFile, stateFile, "lost+found"}

// Run copies what List found. The caller has made the directory, and holds its lock.
func (c *Copy) Run(ctx context.Context) (err error) {
	if err := c.state.begin(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.state.file.Close()) }()
	c.buf = make([]byte, chunk)
	for _, it := range c.items {
		path := filepath.Join(c.To, it.name)
		switch {
		case it.unreadable:
			err = c.state.note(progress{Name: it.name, Gaps: [][2]int64{{}}})
		case !it.Mode.IsDir():
			err = c.file(ctx, it)
		default:
			if err = vfs.MkdirAll(path); err == nil {
				err = vfs.Host.SetAttr(path, vfs.Attr{Mode: it.Mode | 0o700, UID: it.UID, GID: it.GID})
			}
		}
		if err != nil {
			return err
		}
	}
	for _, it := range c.items {
		if it.Mode.IsDir() && !it.unreadable {
			if err := vfs.SyncDir(filepath.Join(c.To, it.name)); err != nil {
				return err
			}
		}
	}
	return c.state.finish()
}

// mediaFault reports whether an error is a disk's word that some bytes are lost. A
// refusal or a dropped connection is not: those bytes can still be had.
func mediaFault(err error) bool {
	const structureNeedsCleaning, windowsCRC, windowsDevice = 117, 23, 1117
	errno, _ := errors.AsType[syscall.Errno](err)
	switch {
	case errno == syscall.EIO || errno == syscall.EBADMSG || errno == syscall.EILSEQ:
		return true
	case runtime.GOOS == "windows":
		return errno == windowsCRC || errno == windowsDevice
	}
	return runtime.GOOS == "linux" && errno == structureNeedsCleaning
}
