package segfile

import (
	"errors"
	"fmt"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// Hit is a record that a lookup found.
type Hit struct {
	Offset    int64
	Timestamp int64
	Position  int64 // of its batch
}

// Search is a lookup by time in one segment.
type Search struct {
	From    int64 // records below this offset are deleted
	NoIndex bool
	Damage  func(*batch.CorruptionError) // told of each range that the lookup crosses
}

// AtOrAfter finds the first record whose timestamp reaches target.
func (f *File) AtOrAfter(target int64, q Search) (hit Hit, found bool, err error) {
	place := Place{Entry: -1}
	if !q.NoIndex {
		if place, err = f.locateTime(target); err != nil {
			return hit, false, err
		}
	}
	target = max(target, 0) // a record without a timestamp is never the answer
	err = f.records(place, q, &target, func(h Hit) bool {
		hit, found = h, true
		return false
	})
	return hit, found, err
}

// Largest finds the earliest record with the largest timestamp. No record that
// counts has one below atLeast.
func (f *File) Largest(atLeast int64, q Search) (hit Hit, found bool, err error) {
	target := max(atLeast, 0)
	err = f.records(Place{Entry: -1}, q, &target, func(h Hit) bool {
		hit, found, target = h, true, h.Timestamp+1
		return true
	})
	return hit, found, err
}

// records visits the records that reach *target, which visit may raise.
func (f *File) records(from Place, q Search, target *int64, visit func(Hit) bool) error {
	s := f.ScanFrom(from, scan.Options{})
	defer s.Close()
	d := batch.Decoder{MaxBytes: f.MaxBytes}
	for s.Next() {
		it := s.Item()
		if it.Kind != scan.Intact {
			q.Damage(it.Corruption(f.Path))
			continue
		}
		if it.MaxTimestamp < *target || it.LastOffset < q.From {
			continue
		}
		data, err := s.Bytes()
		if err != nil {
			return err
		}
		for _ = d.Reset(data); d.Next(); {
			if r := d.Record(); r.Timestamp >= *target && r.Offset >= q.From && !visit(Hit{r.Offset, r.Timestamp, it.Position}) {
				return nil
			}
		}
		var damage *batch.CorruptionError
		if err := DecodeError(f.Path, it, d.Err()); errors.As(err, &damage) {
			q.Damage(damage)
		} else if err != nil {
			return err
		}
	}
	return s.Err()
}

// DecodeError places a decoder's error. It is corruption unless a limit was met.
func DecodeError(path string, it *scan.Item, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, batch.ErrTooLarge):
		return fmt.Errorf("%s: position %d: %w", path, it.Position, err)
	}
	return &batch.CorruptionError{Path: path, Position: it.Position, Length: it.Length, Cause: err}
}

// IsDamage reports whether err is corruption, and not a failure or a limit.
func IsDamage(err error) bool {
	var damage *batch.CorruptionError
	return errors.As(err, &damage)
}
