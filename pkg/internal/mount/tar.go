package mount

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"logtool/pkg/internal/source"
)

const (
	tarBlock      = 512
	copyBytes     = 256 << 10
	maxZstdWindow = 128 << 20
	maxName       = 4096
)

var errCut = errors.New("the archive is cut short")

// indexer reads a tar file once. A plain one's members are then read where they
// lie. Those of a compressed one, and sparse ones, go to a temporary file.
type indexer struct {
	*archive
	plain bool
	spool source.Spool
	buf   []byte
}

func readArchive(t source.Tree, name string) (*archive, error) {
	f, size, err := t.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	x := &indexer{archive: &archive{holder: t, name: name, top: newDirectory()}, buf: make([]byte, copyBytes)}
	if err = x.read(io.NewSectionReader(f, 0, size)); err != nil {
		return nil, cmp.Or(err, x.spool.Close())
	}
	return x.archive, nil
}

func newDirectory() *member {
	return &member{info: source.Info{Attr: source.Attr{Mode: fs.ModeDir | 0o755}}, children: map[string]*member{}}
}

// read goes by the first bytes, as tar does, and not by the name.
func (x *indexer) read(whole *io.SectionReader) error {
	magic, err := source.ReadRange(whole, x.name, 0, 4)
	switch {
	case err != nil:
		return err
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		r, err := gzip.NewReader(bufio.NewReaderSize(whole, copyBytes))
		if err != nil {
			return explain(err)
		}
		return x.unpack(r)
	case bytes.HasSuffix(magic, []byte("\xb5\x2f\xfd")) || bytes.HasSuffix(magic, []byte("\x2a\x4d\x18")): // a frame, or one to skip
		r, err := zstd.NewReader(bufio.NewReaderSize(whole, copyBytes), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return err
		}
		defer r.Close()
		return x.unpack(r)
	}
	x.plain = true
	return x.members(whole, func() int64 { at, _ := whole.Seek(0, io.SeekCurrent); return at })
}

func (x *indexer) unpack(r io.Reader) error {
	counted := &io.LimitedReader{R: r, N: math.MaxInt64}
	return x.members(counted, func() int64 { return math.MaxInt64 - counted.N })
}

func (x *indexer) members(stream io.Reader, position func() int64) error {
	r, place, end := tar.NewReader(stream), "at its start", int64(0)
	for {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			// The reader takes a cut between members for the end, which a block of zeros must mark.
			if err = errCut; position() >= end+tarBlock {
				if err = x.padding(stream); err == nil {
					return nil
				}
			}
		}
		if err == nil {
			start := position()
			place = fmt.Sprintf("at or after %q", h.Name)
			err = x.add(h, r, start)
			if end = position(); end == start && h.Typeflag == tar.TypeReg && !sparse(h) {
				end += h.Size
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", place, explain(err))
		}
	}
}

// padding reads to the end, where a compressed stream has its checksum.
func (x *indexer) padding(r io.Reader) error {
	for {
		n, err := r.Read(x.buf)
		if len(bytes.TrimLeft(x.buf[:n], "\x00")) > 0 {
			return errors.New("the archive goes on after the zeros that should end it")
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errCut
	}
	return err
}

func sparse(h *tar.Header) bool {
	return h.Typeflag == tar.TypeGNUSparse || h.PAXRecords["GNU.sparse.major"]+h.PAXRecords["GNU.sparse.numblocks"] != ""
}

// add puts a member in the tree. A later one of the same name replaces it, as in unpacking.
func (x *indexer) add(h *tar.Header, content io.Reader, position int64) (err error) {
	name := path.Clean(strings.TrimLeft(h.Name, "/"))
	m := &member{info: source.Info{Attr: source.Attr{Mode: h.FileInfo().Mode(), ModTime: h.ModTime}}, target: h.Linkname}
	switch {
	case h.Typeflag == tar.TypeXGlobalHeader || name == ".":
		return nil
	case max(len(name), len(h.Linkname)) > maxName:
		return fmt.Errorf("a name has more than %d bytes", maxName)
	case slices.Contains(strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '\\' }), ".."):
		return errors.New("the name leads out of the archive")
	case h.Typeflag == tar.TypeLink:
		if m, _, err = x.find(h.Linkname, false); err != nil || m.info.Mode.IsDir() {
			return fmt.Errorf("it is a hard link to %q, which is no file in the archive", h.Linkname)
		}
	case m.info.Mode.IsDir():
		m.children = map[string]*member{}
	case !m.info.Mode.IsRegular():
	case sparse(h) && h.Size > math.MaxInt32:
		return fmt.Errorf("a sparse file of %d bytes is more than a segment can hold", h.Size)
	case x.plain && !sparse(h):
		m.info.Size, m.holder, m.position = h.Size, x.holder, position
	default:
		m.holder = &x.spool
		_, m.position, _ = x.spool.Open("") // its size so far
		if m.info.Size, err = io.CopyBuffer(spooler{&x.spool}, content, x.buf); err != nil {
			return err
		}
	}
	dir, parts := x.top, strings.Split(name, "/")
	for _, part := range parts[:len(parts)-1] {
		if dir.children[part] == nil {
			dir.children[part] = newDirectory()
		}
		if dir = dir.children[part]; dir.children == nil {
			return fmt.Errorf("%q is not a directory", part)
		}
	}
	if old := dir.children[path.Base(name)]; old == nil || old.children == nil || m.children == nil {
		dir.children[path.Base(name)] = m
	}
	return nil
}

type spooler struct{ spool *source.Spool }

func (s spooler) Write(p []byte) (int, error) {
	if _, _, err := s.spool.Write(p); err != nil {
		return 0, fmt.Errorf("cannot unpack it; set TMPDIR to a place with room: %w", err)
	}
	return len(p), nil
}
