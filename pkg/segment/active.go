package segment

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"
	"os"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// sparseTail is how much may follow the last entry of a sound index before that
// is taken for entries that a crash lost, and not for a wide interval.
const sparseTail = 1 << 20

// Cut describes bytes that were cut from the end of a log.
type Cut struct {
	Path     string
	Position int64
	Length   int64
	Cause    error
	KeptIn   string // the file that holds them now
}

// Cut is what OpenActive cut, or nil.
func (s *Segment) Cut() *Cut { return s.cut }

// OpenActive opens a segment for appending.
//
// With validate it checks the log from the last sound index entry on, or all of
// it if an index is padded, as a broker that died leaves it. A tail that is
// partial, fails its checksum or does not decode is moved to a file under .logtool,
// and Cut says so. Damage that intact batches follow is a *CorruptionError, and
// nothing is changed.
//
// Without validate it reads only headers and cuts nothing. If those end in a
// broken one, Append fails with a *CorruptionError.
//
// Indexes that are missing or unsound are rebuilt.
func OpenActive(dir string, baseOffset int64, validate bool) (*Segment, error) {
	abs, err := vfs.Abs(dir)
	if err := cmp.Or(checkBase(baseOffset), mount.RefuseWrite(dir), err); err != nil {
		return nil, err
	}
	path := layout.Path(abs, baseOffset, layout.Log)
	attr, err := attrOf(dir, baseOffset)
	if err != nil {
		return nil, err
	}
	log, err := vfs.Host.OpenFile(path, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	s := newWritable(dir, abs, baseOffset, log, attr)
	if err := s.load(validate); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return s, nil
}

func (s *Segment) load(validate bool) error {
	f, err := segfile.Open(context.Background(), s.view.file.Ref)
	if err != nil {
		return err
	}
	defer f.Close()
	w := s.w
	w.size, w.synced, w.inherited = f.Size, false, true
	offsets, err1 := f.Offsets.Load()
	times, err2 := f.Times.Load()
	aborts, err3 := evidence.Aborts(vfs.Host, s.TxnIndexPath())
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	from, timed, err := s.resume(f, index.Offsets{Base: s.base, Data: offsets}, index.Times{Base: s.base, Data: times})
	if err != nil {
		return err
	}
	if validate && from.Entry >= 0 {
		if sound, err := decodesAt(f, from); err != nil {
			return err
		} else if !sound { // the tail may begin earlier
			from, timed, w.indexes = segfile.Place{Entry: -1}, true, derive.NewIndexes(s.base)
		}
	}
	interval := int64(derive.DefaultInterval)
	if timed && f.Offsets.Clean() && f.Size-from.Position < sparseTail {
		interval = math.MaxInt64
	}
	var markers []int64 // of aborts in the tail
	take := func(h *batch.Header, position int64, marker batch.ControlType) {
		w.indexes.Add(h, position, interval)
		if w.end = h.LastOffset + 1; h.Attributes.Has(batch.Transactional) && marker == batch.Abort {
			markers = append(markers, h.LastOffset)
		}
	}
	if validate {
		err = s.checkTail(f, from, take)
	} else {
		err = s.walkTail(f, from, take)
	}
	if err == nil && (!timed || w.indexes.Largest.Offset >= max(w.end, s.base+1)) { // or it names a batch that was cut
		err = s.reindex(w.indexes.Offsets)
	}
	if err == nil {
		err = s.resumeAborts(aborts.Claims, markers)
	}
	w.stored[layout.Index] = storedPart(f.Offsets.Clean(), offsets, w.indexes.Offsets.Data)
	w.stored[layout.TimeIndex] = storedPart(f.Times.Clean(), times, w.indexes.Times.Data)
	w.stored[layout.TxnIndex] = storedPart(true, aborts.Claims.Data, w.aborts.Data)
	s.publish(false)
	// New batches must never meet entries that were written for other ones.
	if err == nil && w.torn == nil && min(w.stored[layout.Index], w.stored[layout.TimeIndex], w.stored[layout.TxnIndex]) < 0 {
		err = s.Flush()
	}
	return err
}

func storedPart(clean bool, onDisk, wanted []byte) int {
	if clean && bytes.HasPrefix(wanted, onDisk) {
		return len(onDisk)
	}
	return -1
}

// resume keeps the index entries that hold up, and says where to read on and
// whether the time index is among them.
func (s *Segment) resume(f *segfile.File, offsets index.Offsets, times index.Times) (from segfile.Place, timed bool, err error) {
	from.Entry = -1
	if f.Offsets.Missing || f.Offsets.Padded || f.Times.Padded {
		return from, true, nil
	}
	for i := 1; i < offsets.Len(); i++ {
		if a, b := offsets.At(i-1), offsets.At(i); b.Offset <= a.Offset || b.Position <= a.Position {
			return from, true, nil
		}
	}
	if from, err = f.Locate(math.MaxInt64); err != nil {
		return from, false, err
	}
	ends, err := f.Ends()
	timed = ends.Indexed
	for i := 1; i < times.Len(); i++ {
		timed = timed && times.At(i).Timestamp > times.At(i-1).Timestamp
	}
	if from.Entry >= 0 && offsets.At(from.Entry).Offset >= ends.End {
		from, timed = segfile.Place{Entry: -1}, false
	}
	offsets.Data = bytes.Clone(offsets.Data[:(from.Entry+1)*index.OffsetEntrySize])
	s.w.indexes = derive.Resume(offsets, index.Times{Base: s.base, Data: bytes.Clone(times.Data)})
	return from, timed, err
}

type takeFunc func(h *batch.Header, position int64, marker batch.ControlType)

func (s *Segment) walkTail(f *segfile.File, from segfile.Place, take takeFunc) error {
	frames := scan.NewFrames(f.Log, f.Path, from.Position, f.Size)
	defer frames.Close()
	for frames.Next() {
		take(&frames.Header, frames.Position, -1)
	}
	s.w.torn = frames.Err()
	return frames.ReadErr()
}

// resumeAborts drops the entries past the end, and adds those for markers that
// reached the log but not the index.
func (s *Segment) resumeAborts(onDisk index.Aborts, markers []int64) error {
	w := s.w
	last := s.base - 1
	for i := range onDisk.Len() {
		a := onDisk.At(i)
		if a.LastOffset <= last || a.LastOffset >= w.end || a.FirstOffset >= a.LastOffset {
			break
		}
		w.aborts.Append(a)
		last = a.LastOffset
	}
	if bytes.Equal(w.aborts.Data, onDisk.Data) && (len(markers) == 0 || markers[len(markers)-1] <= last) {
		return nil
	}
	txns, aborts, err := segfile.ReplayTransactions(context.Background(), vfs.Host, s.dir, s.base)
	for _, a := range aborts {
		if a.LastOffset > last {
			w.aborts.Append(a)
		}
	}
	w.txns = txns
	return err
}
