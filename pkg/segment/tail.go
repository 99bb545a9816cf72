package segment

import (
	"errors"
	"fmt"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// checkTail takes the sound batches from a place on, and cuts what follows them.
func (s *Segment) checkTail(f *segfile.File, from segfile.Place, take takeFunc) error {
	scanner := f.ScanFrom(from, scan.Options{})
	defer scanner.Close()
	var d batch.Decoder
	var bad *scan.Item // the first that is to go
	for scanner.Next() {
		it, err := decoded(scanner, &d)
		if err != nil {
			return err
		}
		if it.Kind == scan.Intact && bad == nil {
			take(&it.Header, it.Position, it.Marker)
			continue
		}
		if bad == nil {
			bad = new(it)
		}
		if it.Kind != scan.BadRecords && (it.Kind.Whole() || it.End() < f.Size) {
			return bad.Corruption(f.Path)
		}
	}
	if bad == nil || scanner.Err() != nil {
		return scanner.Err()
	}
	return s.cutTail(f, bad)
}

// decoded is the scanner's item, judged by its records too. A batch that is too
// large to decode passes.
func decoded(scanner *segfile.Reader, d *batch.Decoder) (scan.Item, error) {
	it := *scanner.Item()
	if it.Kind != scan.Intact || it.Size > batch.DefaultMaxBytes {
		return it, nil
	}
	data, err := scanner.Bytes()
	if err != nil {
		return it, err
	}
	if err := d.Check(data); err != nil && !errors.Is(err, batch.ErrTooLarge) {
		it.Kind, it.Cause = scan.BadRecords, err
	}
	return it, nil
}

// decodesAt reports whether nothing is wrong with the records of the batch at a place.
func decodesAt(f *segfile.File, at segfile.Place) (bool, error) {
	scanner := f.ScanFrom(at, scan.Options{})
	defer scanner.Close()
	if !scanner.Next() {
		return true, scanner.Err()
	}
	it, err := decoded(scanner, new(batch.Decoder))
	return it.Kind != scan.BadRecords, err
}

func (s *Segment) cutTail(f *segfile.File, it *scan.Item) error {
	if it.Position == 0 && !it.Kind.Whole() {
		listing, err := layout.List(vfs.Host, s.dir)
		if err != nil {
			return err
		}
		if why, err := segfile.Foreign(f.Log, f.Ref, it, segfile.HasSidecars(listing)); err != nil {
			return err
		} else if why != "" {
			return fmt.Errorf("%s: is not a log that this version knows: %s", f.Path, why)
		}
	}
	kept, err := segfile.KeepAndCut(f.Path, it.Position)
	s.cut, s.w.size = &Cut{f.Path, it.Position, f.Size - it.Position, it.Cause, kept}, it.Position
	return err
}
