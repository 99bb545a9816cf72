package scan

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"logtool/pkg/internal/source"
	"logtool/pkg/segment/batch"
)

// Reads start small, for a look at the end of a file, and grow to a size that
// stays in the processor's cache.
const (
	firstRead = 8 << 10
	fullRead  = 256 << 10
)

var buffers = sync.Pool{New: func() any { return new([2 * fullRead]byte) }}

// window buffers a file. Its first error sticks, and makes the file look
// empty, so that callers check once, before they report anything.
type window struct {
	r      io.ReaderAt
	stream *source.Stream // behind r, if it is one
	path   string
	origin int64 // of r in the file at path, for messages
	size   int64
	buf    []byte // the file from start on
	start  int64
	pooled *[2 * fullRead]byte
	step   int
	stop   int64 // if set, bytes from here on are read only on demand
	hold   int64 // bytes from here on are still wanted
	spent  int64 // bytes read or summed
	reach  int64 // the farthest position read
	err    error
}

// peek returns the buffered bytes from pos on: at least n, unless the file ends.
func (w *window) peek(pos int64, n int) []byte {
	if at := pos - w.start; at >= 0 && at+int64(n) <= int64(len(w.buf)) {
		return w.buf[at:]
	}
	return w.fill(pos, n)
}

func (w *window) fill(pos int64, n int) []byte {
	if w.err != nil || pos >= w.size {
		return nil
	}
	if behind := pos - w.hold; w.hold >= w.start && behind > 0 && behind < fullRead/2 && pos <= w.start+int64(len(w.buf)) {
		data := w.fill(w.hold, n+int(behind)+firstRead)
		return data[min(int(behind), len(data)):]
	}
	var kept []byte
	if at := pos - w.start; at >= 0 && at <= int64(len(w.buf)) {
		if kept = w.buf[at:]; pos+int64(len(kept)) >= w.size {
			return kept
		}
		w.step = min(max(2*w.step, firstRead), fullRead)
	} else {
		w.step = firstRead
	}
	ahead := int64(w.step)
	if w.stop > 0 {
		ahead = min(fullRead, max(w.stop-pos, 0)+firstRead)
	}
	want := int(min(max(int64(n), ahead), w.size-pos))
	buf := w.buf
	if w.pooled == nil {
		w.pooled = buffers.Get().(*[2 * fullRead]byte)
		buf = w.pooled[:]
	}
	if want > cap(buf) {
		buf = make([]byte, want+want/8)
	}
	have := copy(buf[:want], kept)
	w.buf, w.start = buf[:have+w.readAt(buf[have:want], pos+int64(have))], pos
	if w.err != nil {
		w.buf = w.buf[:0]
	}
	return w.buf
}

// readAt reads around the buffer.
func (w *window) readAt(p []byte, pos int64) int {
	n, err := w.r.ReadAt(p, pos)
	switch {
	case n == len(p):
	case !errors.Is(err, io.EOF):
		w.fail(w.at(pos+int64(n), err))
	case w.stream != nil:
		w.size = w.stream.Passed()
	default:
		w.size = min(w.size, pos+int64(n)) // cut while we read
	}
	w.reach = max(w.reach, pos+int64(n))
	w.spend(pos, n)
	return n
}

// spend keeps the whole scan linear in the file's size, whatever the file holds.
func (w *window) spend(pos int64, n int) {
	if w.spent += int64(n); w.spent > 1<<30+256*w.reach {
		w.fail(w.at(pos, fmt.Errorf("the number of false batch headers is %w", batch.ErrTooLarge)))
	}
}

func (w *window) limit(maxBytes int64) int64 {
	if maxBytes > 0 {
		return maxBytes
	}
	return batch.DefaultMaxBytes
}

// load returns exactly the given range.
func (w *window) load(pos, length, maxBytes int64) ([]byte, error) {
	if limit := w.limit(maxBytes); length > limit {
		return nil, w.at(pos, fmt.Errorf("a batch of %d bytes is %w of %d", length, batch.ErrTooLarge, limit))
	}
	data := w.peek(pos, int(length))
	if int64(len(data)) < length {
		w.fail(w.at(pos, errors.New("the file was cut while it was being read")))
		return nil, w.err
	}
	return data[:length], nil
}

// endsAt reports whether the file ends at or before pos.
func (w *window) endsAt(pos int64) bool { return pos >= w.size || len(w.peek(pos, 1)) == 0 }

func (w *window) at(pos int64, err error) error {
	return fmt.Errorf("%s: position %d: %w", w.path, w.origin+pos, err)
}

func (w *window) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *window) release() {
	if w.pooled != nil {
		buffers.Put(w.pooled)
	}
	w.pooled, w.buf = nil, nil
}
