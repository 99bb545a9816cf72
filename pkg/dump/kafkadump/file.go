package kafkadump

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/batch"
)

type dumper struct {
	Options
	output
	maxBytes, maxMessageSize int64

	path    string // of the file being dumped
	decoder batch.Decoder
	due     int64 // the offset that the log's next record should have
}

func (d *dumper) dump(ctx context.Context, path string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if !mount.Local(path) { // a URL with a password in it is not printed
		if _, err := mount.Tree.Stat(path); err != nil {
			return err
		}
	}
	d.path = javaPath(path)
	d.printf("Dumping %s\n", d.path)
	switch filepath.Ext(d.path) {
	case ".log":
		return d.segment(ctx)
	case ".checkpoint":
		return d.raftSnapshot(ctx)
	case ".index":
		return d.offsetIndex(ctx)
	case ".timeindex":
		return d.timeIndex(ctx)
	case ".txnindex":
		return d.transactionIndex(ctx)
	case ".snapshot":
		return d.producerSnapshot(ctx)
	}
	return d.warn("Ignoring unknown file " + d.path)
}

// javaPath drops repeated and trailing separators. Unlike filepath.Clean, it
// keeps "." and "..".
func javaPath(path string) string {
	const separator = string(os.PathSeparator)
	path = filepath.FromSlash(path)
	volume := filepath.VolumeName(path)
	rest := slices.CompactFunc([]byte(path[len(volume):]), func(a, b byte) bool { return a == b && a == os.PathSeparator })
	if string(rest) == separator {
		return volume + separator
	}
	return volume + strings.TrimSuffix(string(rest), separator)
}

// baseOffset reads the file's name up to its first dot. It also returns the
// path up to there, which the segment's other files share.
func (d *dumper) baseOffset() (base int64, stem string, err error) {
	dir, name := filepath.Split(d.path)
	name, _, _ = strings.Cut(name, ".")
	if base, err = strconv.ParseInt(name, 10, 64); err != nil {
		return 0, "", fmt.Errorf("%s: the name does not start with a base offset, as in 00000000000000000000%s", d.path, filepath.Ext(d.path))
	}
	return base, dir + name, nil
}

// A file is open for reading.
type file struct {
	source.File
	path string
	size int64
}

// release closes the file. Nothing was written, so a failure loses nothing.
func (f *file) release() { _ = f.Close() }

func open(path string) (*file, error) {
	f, size, err := mount.Tree.Open(path)
	if err != nil {
		if info, statErr := mount.Tree.Stat(path); statErr == nil && !info.Mode.IsRegular() && !info.Mode.IsDir() {
			return nil, gaveUp(err)
		}
		return nil, err
	}
	return &file{f, path, size}, nil
}

func openLog(path string) (*file, error) {
	f, err := open(path)
	if err == nil && f.size > math.MaxInt32 {
		return nil, errors.Join(fmt.Errorf("%s: %d bytes is more than a segment can hold", path, f.size), f.Close())
	}
	return f, err
}

func readFile(path string) ([]byte, error) {
	f, err := open(path)
	if err != nil {
		return nil, err
	}
	defer f.release()
	data, err := source.ReadRange(f, path, 0, f.size)
	if err != nil && f.size > source.MaxSmallFile {
		return nil, gaveUp(err)
	}
	return data, err
}

// read reads a whole batch.
func (f *file) read(h *header) ([]byte, error) {
	if h.Size > batch.DefaultMaxBytes {
		return nil, errorAt(f.path, h.position, fmt.Errorf("a batch of %d bytes is %w of %d", h.Size, batch.ErrTooLarge, batch.DefaultMaxBytes))
	}
	return source.ReadRange(f, f.path, h.position, h.Size)
}

// errorAt places the cause on which a dump ends.
func errorAt(path string, position int64, cause error) error {
	err := fmt.Errorf("%s: position %d: %w", path, position, cause)
	if errors.Is(cause, batch.ErrTooLarge) {
		return gaveUp(err)
	}
	return err
}
