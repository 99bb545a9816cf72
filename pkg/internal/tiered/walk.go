package tiered

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"logtool/pkg/internal/checkpoint"
)

// The little of a segment's formats that it takes to tell where one ends. Judging
// the batches is left to whoever reads the partition.
const (
	headerSize                        = 43 // up to the largest timestamp
	lengthAt, epochAt, magicAt        = 8, 12, 16
	lastDeltaAt, maxTimestampAt       = 23, 35
	offsetEntry, timeEntry, abortSize = 8, 12, 34
	abortMarkerAt                     = 18
)

func int32At(data []byte, at int) int64 { return int64(int32(binary.BigEndian.Uint32(data[at:]))) }
func int64At(data []byte, at int) int64 { return int64(binary.BigEndian.Uint64(data[at:])) }

// walked is what a walk over batches has met.
type walked struct {
	position, end       int64 // after the last
	reached             bool  // the next one lies at or past the limit
	largest, largestEnd int64 // timestamp, and the last offset of its batch
	epochs              []checkpoint.Epoch
}

// walk follows the batches that lie below an offset, as long as their lengths hold.
// If quick, it begins at the last index entry below that.
func (u *upload) walk(limit int64, quick bool) (w walked, err error) {
	w.end, w.largest = u.base, -1
	if quick {
		if w.position, err = u.lastIndexed(limit); err != nil {
			return w, err
		}
	}
	f, err := u.parts[log].open()
	if err != nil {
		return w, err
	}
	defer f.Close()
	from, size := w.position, u.parts[log].size
	r := bufio.NewReaderSize(io.NewSectionReader(f, from, size), 16<<10)
	for w.position < size {
		head, err := r.Peek(headerSize)
		if err != nil && !errors.Is(err, io.EOF) {
			return w, err
		} else if len(head) <= magicAt {
			break
		}
		first, length, current := int64At(head, 0), epochAt+int32At(head, lengthAt), head[magicAt] == 2
		if head[magicAt] > 2 || length <= magicAt || current && length < headerSize || length > size-w.position || current && len(head) < headerSize || first < w.end || !u.mayHold(first) {
			break
		} else if current && int32At(head, lastDeltaAt) >= math.MaxInt64-first {
			break
		} else if w.reached = first >= limit; w.reached {
			break
		}
		if w.end = first + 1; current {
			w.end += max(int32At(head, lastDeltaAt), 0)
			if n, epoch := len(w.epochs), int32(int32At(head, epochAt)); epoch >= 0 && (n == 0 || w.epochs[n-1].Epoch != epoch) {
				w.epochs = checkpoint.AssignEpoch(w.epochs, checkpoint.Epoch{Epoch: epoch, StartOffset: first})
			}
			if t := int64At(head, maxTimestampAt); t > w.largest {
				w.largest, w.largestEnd = t, w.end-1
			}
		}
		if w.position += length; length <= int64(r.Buffered()) {
			_, _ = r.Discard(int(length)) // they are in memory
		} else {
			r.Reset(io.NewSectionReader(f, w.position, size))
		}
	}
	if from > 0 && w.position == from { // the index has misled
		return u.walk(limit, false)
	}
	return w, nil
}

func (u *upload) lastIndexed(limit int64) (int64, error) {
	x := u.parts[index]
	from := max(x.size/offsetEntry-1, 0) * offsetEntry
	if limit < math.MaxInt64 {
		from = 0
	}
	data, err := x.read(u.stem+index, from, math.MaxInt64)
	if data = below(data, offsetEntry, func(e []byte) bool { return u.base+int32At(e, 0) < limit }); len(data) == 0 {
		return 0, err
	}
	return min(max(int32At(data, len(data)-4), 0), u.parts[log].size), err
}

// below gives the first entries of an index, as long as keep holds.
func below(data []byte, size int, keep func(entry []byte) bool) []byte {
	n := 0
	for n+size <= len(data) && keep(data[n:]) {
		n += size
	}
	return data[:n:n]
}

// cut ends the upload at upTo, with the indexes that a roll there would have left.
func (u *upload) cut() error {
	if u.upTo >= u.end {
		return nil
	}
	w, err := u.walk(u.upTo, true)
	if err != nil {
		return err
	} else if !w.reached || w.end > u.upTo {
		return fmt.Errorf("%s: position %d: no batch begins at offset %d, where another upload takes over; leave one of the two out", u.stem+log, w.position, u.upTo)
	}
	u.parts[log] = u.parts[log].part(0, w.position)
	delete(u.parts, snapshot)
	for _, suffix := range []string{index, timeIndex, txnIndex} {
		data, err := u.load(suffix)
		if err != nil {
			return err
		} else if u.parts[suffix].open == nil {
			continue
		}
		switch suffix {
		case index:
			data = below(data, offsetEntry, func(e []byte) bool {
				return 0 < int32At(e, 4) && int32At(e, 4) < w.position && u.base+int32At(e, 0) < u.upTo
			})
		case txnIndex:
			data = below(data, abortSize, func(e []byte) bool { return int64At(e, abortMarkerAt) < u.upTo })
		case timeIndex:
			data = below(data, timeEntry, func(e []byte) bool { return int64At(e, 0) > 0 && u.base+int32At(e, 8) < u.upTo })
			if n := len(data); n == 0 && w.largest >= 0 || n > 0 && w.largest > int64At(data, n-timeEntry) {
				data = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(data, uint64(w.largest)), uint32(w.largestEnd-u.base))
			}
		}
		u.parts[suffix] = inMemory(data)
	}
	return nil
}
