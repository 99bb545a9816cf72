package segfile

import (
	"cmp"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// Batches lends visit the batches from the one that holds offset, or the next
// after it: up to maxBytes of them, but at least one. It stops before damage, and
// fails if that comes first. An error from visit is taken for a decoder's.
func (f *File) Batches(offset, maxBytes int64, visit func(h *batch.Header, data []byte) (more bool, err error)) error {
	place, err := f.Locate(offset)
	if err != nil {
		return err
	}
	scanner := f.ScanFrom(place, scan.Options{})
	defer scanner.Close()
	var damage error
	for begun := false; scanner.Next(); {
		it := scanner.Item()
		switch {
		case begun && (it.Kind != scan.Intact || it.Length > maxBytes):
			return nil
		case it.Kind != scan.Intact:
			damage = it.Corruption(f.Path)
			continue
		case it.BaseOffset <= offset:
			damage = nil // it lay before the offset
		case damage != nil:
			return damage
		}
		if it.LastOffset < offset {
			continue
		}
		data, err := scanner.Bytes()
		if err != nil {
			return err
		}
		more, err := visit(&it.Header, data)
		if err != nil && !begun {
			return DecodeError(f.Path, it, err)
		}
		if begun, maxBytes = true, maxBytes-it.Length; err != nil || !more || maxBytes <= 0 {
			break
		}
	}
	return cmp.Or(scanner.Err(), damage)
}
