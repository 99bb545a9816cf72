package segment

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"logtool/pkg/internal/source"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// reading gives a consistent file to read.
func (s *Segment) reading() (*segfile.File, view, error) {
	v := s.snapshot()
	if v.closed {
		return nil, v, fmt.Errorf("%s: %w", v.file.Path, ErrClosed)
	}
	if s.w != nil {
		v.file.Offsets = evidence.TableOf(v.offsets, index.OffsetEntrySize)
		v.file.Times = evidence.TableOf(v.times, index.TimeEntrySize)
	}
	return &v.file, v, nil
}

// closedMeanwhile turns the failure of a read that met Close into ErrClosed.
func closedMeanwhile(err *error) {
	if errors.Is(*err, fs.ErrClosed) {
		*err = errors.Join(ErrClosed, *err)
	}
}

// Read decodes batches from the one that holds offset, or the next after it:
// up to maxBytes of them as stored, but at least one. Past the last offset it
// returns none. It stops before damage, and fails if that comes first, also
// where damage ends a sealed segment.
func (s *Segment) Read(offset, maxBytes int64) (batches []batch.Batch, err error) {
	var decoder batch.Decoder
	err = s.Batches(offset, maxBytes, func(_ *batch.Header, data []byte) (bool, error) {
		b, err := decoder.Decode(data)
		if err == nil {
			batches = append(batches, b)
		}
		return true, err
	})
	return batches, err
}

// Batches is Read without the decoding: it lends visit each batch as stored, its
// checksum checked, until visit wants no more. An error from visit says that the
// batch does not decode, which is damage.
func (s *Segment) Batches(offset, maxBytes int64, visit func(h *batch.Header, data []byte) (more bool, err error)) (err error) {
	defer closedMeanwhile(&err)
	f, v, err := s.reading()
	if err != nil || offset >= v.end && !v.ragged {
		return err
	}
	f.Growing = s.w != nil
	return f.Batches(offset, maxBytes, visit)
}

// Raw is a series of whole batches, as stored.
type Raw struct {
	Data        []byte
	FirstOffset int64 // of the first batch; −1 if there is none
	LastOffset  int64 // of the last batch; −1 if there is none
}

// ReadRaw returns batches from the one that holds fetchOffset, as far as their
// base offsets lie below limitOffset: up to maxBytes, but at least one. It goes
// by their headers and does not check them, as a broker serves a fetch.
func (s *Segment) ReadRaw(fetchOffset, limitOffset, maxBytes int64) (_ Raw, err error) {
	defer closedMeanwhile(&err)
	raw := Raw{FirstOffset: -1, LastOffset: -1}
	f, v, err := s.reading()
	if err != nil || fetchOffset >= v.end {
		return raw, err
	}
	place, err := f.Locate(fetchOffset)
	if err != nil {
		return raw, err
	}
	frames := scan.NewFrames(f.Log, f.Path, place.Position, f.Size)
	defer frames.Close()
	var start, length int64
	for frames.Next() {
		h := frames.Header
		if h.LastOffset < fetchOffset {
			continue
		}
		if h.Magic < 2 && h.Codec() != batch.None && (length == 0 || h.LastOffset >= limitOffset) {
			h.BaseOffset = wrappedBase(frames)
		}
		if h.BaseOffset >= limitOffset || length > 0 && length+h.Size > maxBytes {
			break
		}
		if length == 0 {
			start, raw.FirstOffset = frames.Position, h.BaseOffset
		}
		length, raw.LastOffset = length+h.Size, h.LastOffset
		if length >= min(maxBytes, source.MaxSmallFile/2) {
			break
		}
	}
	if length == 0 || frames.ReadErr() != nil {
		return raw, frames.Err()
	}
	raw.Data, err = source.ReadRange(f.Log, f.Path, start, length)
	return raw, err
}

// wrappedBase is the first offset of a compressed legacy message, which its
// header does not tell.
func wrappedBase(frames *scan.Frames) int64 {
	var d batch.Decoder
	if data, err := frames.Bytes(0); err == nil && d.Reset(data) == nil {
		return d.Header().BaseOffset
	}
	return frames.Header.BaseOffset
}

// Match is a record that a lookup by time found.
type Match struct{ Offset, Timestamp int64 }

// OffsetForTimestamp finds the first record whose timestamp is at or after ts.
// If it had to cross damage, it returns its answer and a *CorruptionError.
func (s *Segment) OffsetForTimestamp(ts int64) (m Match, found bool, err error) {
	defer closedMeanwhile(&err)
	f, v, err := s.reading()
	if err != nil || ts > v.maxTimestamp {
		return m, false, err
	}
	var damage error
	hit, found, err := f.AtOrAfter(ts, segfile.Search{Damage: func(e *batch.CorruptionError) { damage = cmp.Or(damage, error(e)) }})
	return Match{hit.Offset, hit.Timestamp}, found, cmp.Or(err, damage)
}

// OffsetOfMaxTimestamp finds the record with the largest timestamp, and the
// earliest of those.
func (s *Segment) OffsetOfMaxTimestamp() (Match, bool, error) {
	return s.OffsetForTimestamp(s.snapshot().maxTimestamp)
}
