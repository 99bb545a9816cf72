package carve

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"sort"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

const page = scan.Page

// extent is a range of the image, which starts at byte at of its run.
type extent struct{ at, from, to int64 }

// run is batches of one file, with nothing between them there. One with no bytes
// is the header of a torn batch.
type run struct {
	image       io.ReaderAt
	extents     []extent
	size        int64
	first, last batch.Header
	from, to    int64 // its ends on the image
	next        *run

	lead    int64 // bytes before it in which the sweep found no batch
	led     bool  // those end a batch
	follows bool  // it is another's next
	thinned bool  // it has gaps, so its neighbours need not meet it
	trimmed bool  // its start was a duplicate

	opening, closing []mark // the first and the last of its producers
	began, ended     int64  // the times of its first and last records; markers go by another clock
	live             int64  // so many of its first bytes are in a live file
	home             checkpoint.Partition
}

func (r *run) add(from, to int64) {
	if n := len(r.extents); n > 0 && r.to == from {
		r.extents[n-1].to = to
	} else if r.extents = append(r.extents, extent{r.size, from, to}); n == 0 {
		r.from = from
	}
	r.size, r.to = r.size+to-from, to
}

// end is the offset after its last.
func (r *run) end() int64 { return r.last.LastOffset + 1 }

// ranges gives the ranges of the image that hold its bytes from one up to another.
func (r *run) ranges(at, end int64) iter.Seq2[int64, int64] {
	return func(yield func(from, to int64) bool) {
		i := sort.Search(len(r.extents), func(i int) bool { return r.extents[i].at > at }) - 1
		for ; at < min(end, r.size); i++ {
			e := r.extents[i]
			from := e.from + at - e.at
			to := min(e.to, from+end-at)
			if at += to - from; !yield(from, to) {
				return
			}
		}
	}
}

// take adds a range of another run's bytes.
func (r *run) take(other *run, at, end int64) {
	for from, to := range other.ranges(at, end) {
		r.add(from, to)
	}
}

// ReadAt reads the run as the file that it was part of.
func (r *run) ReadAt(p []byte, at int64) (n int, err error) {
	for from, to := range r.ranges(at, at+int64(len(p))) {
		read, err := r.image.ReadAt(p[n:n+int(to-from)], from)
		if n += read; read < int(to-from) {
			return n, err
		}
	}
	if n < len(p) {
		err = io.EOF
	}
	return n, err
}

// batches walks a run from one of its bytes on.
func (c *carver) batches(r *run, at int64) iter.Seq[*scan.Frames] {
	return func(yield func(*scan.Frames) bool) {
		f := scan.NewFrames(r, c.Path, at, r.size)
		defer f.Close()
		for c.err == nil && f.Next() {
			if !yield(f) {
				return
			}
		}
		if c.fail(f.ReadErr()); f.Position != r.size {
			c.fail(c.changed(r))
		}
	}
}

func (c *carver) changed(r *run) error {
	return fmt.Errorf("%s: the batches from position %d on changed while they were being read; unmount it, or carve a snapshot", c.Path, r.from)
}

// read gives a range of the image, with zeros for what lies outside it.
func (c *carver) read(from, to int64) []byte {
	data := make([]byte, to-from)
	if at := max(from, 0); c.err == nil && at < to {
		if n, err := c.Image.ReadAt(data[at-from:], at); err != nil && !errors.Is(err, io.EOF) {
			c.fail(fmt.Errorf("%s: position %d: %w", c.Path, at+int64(n), err))
		}
	}
	return data
}

// room is the distance to the next edge of a page; 0 on one.
func room(pos int64) int64 { return -pos & (page - 1) }

// loose reports whether a batch there has its offset and its checksum on two pages.
func loose(pos int64) bool { return room(pos) > 0 && room(pos) < scan.Unchecked }

// identity tells batches apart.
type identity struct {
	offset, size int64
	crc          uint32
}

func identify(h *batch.Header) identity { return identity{h.BaseOffset, h.Size, h.CRC} }
