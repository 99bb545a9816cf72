package rescue

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

const (
	block     = 4 << 10
	chunk     = 1 << 20
	noteEvery = 64 << 20
)

// file copies the rest of one file. What it notes as done has been synced.
func (c *Copy) file(ctx context.Context, it item) (err error) {
	to, attr := filepath.Join(c.To, it.name), it.Attr
	attr.Mode |= 0o600
	p, noted := c.state.files[it.name]
	if has, err := vfs.Host.Lstat(to); !noted || err != nil || has.Size < p.Done || p.Size != it.Size || !p.ModTime.Equal(it.ModTime) {
		p = progress{Name: it.name, Size: it.Size, ModTime: it.ModTime}
		if noted { // the old line must not vouch for the new file
			if err := errors.Join(c.state.note(p), c.state.file.Sync()); err != nil {
				return err
			}
		}
	} else if c.done += p.Done; p.Done == p.Size {
		return nil
	}
	p.Gaps = slices.Clone(p.Gaps)
	in, _, err := c.Source.Open(filepath.Join(c.From, it.name))
	switch {
	case source.Missing(err) && c.Live:
		return nil
	case mediaFault(err):
		p.lose(p.Done, p.Size-p.Done)
		c.done += p.Size - p.Done
		p.Done = p.Size
	case err != nil:
		return err
	default:
		defer in.Close()
	}
	out, err := vfs.Host.OpenFile(to, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	err = out.Truncate(p.Done)
	for saved := p.Done; p.Done < p.Size && err == nil; {
		gaps := slices.Clone(p.Gaps)
		if err = c.step(ctx, in, out, &p); err != nil {
			p.Gaps = gaps
		}
		if p.Done < p.Size && (err != nil || p.Done-saved >= noteEvery || !slices.Equal(gaps, p.Gaps)) {
			saved, err = p.Done, errors.Join(err, c.save(out, p))
		}
	}
	if err == nil {
		err = vfs.Host.SetAttr(to, attr)
	}
	if err != nil {
		return err
	}
	return c.save(out, p)
}

func (c *Copy) save(out vfs.File, p progress) error {
	if err := out.Sync(); err != nil {
		return err
	}
	return c.state.note(p)
}

// step copies one chunk. From the first fault in it, it goes block by block.
func (c *Copy) step(ctx context.Context, in io.ReaderAt, out vfs.File, p *progress) error {
	buf := c.buf[:min(chunk, p.Size-p.Done)]
	for at, width := 0, chunk; at < len(buf); {
		part := buf[at:min(at-at%block+width, len(buf))]
		n, err := source.Cancellable(ctx, in).ReadAt(part, p.Done+int64(at))
		switch {
		case n == len(part):
		case errors.Is(err, io.EOF) && c.Live:
			buf, p.Size = buf[:at+n], p.Done+int64(at+n)
		case errors.Is(err, io.EOF):
			return fmt.Errorf("%s: it has shrunk to %d bytes since it was listed", filepath.Join(c.From, p.Name), p.Done+int64(at+n))
		case !mediaFault(err):
			return err
		case width == chunk:
			width = block
		default:
			clear(part[n:])
			p.lose(p.Done+int64(at+n), int64(len(part)-n))
			n = len(part)
		}
		at += n
	}
	if _, err := out.WriteAt(buf, p.Done); err != nil {
		return err
	}
	out.StartWriteback(p.Done, int64(len(buf)))
	c.done += int64(len(buf))
	err := c.Pace(int64(len(buf)), c.done, c.total)
	if err == nil {
		p.Done += int64(len(buf))
	}
	return err
}
