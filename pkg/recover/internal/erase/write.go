package erase

import (
	"context"
	"io"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/rewrite"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// What becomes of a batch depends on that batch alone, and none is ever dropped.
// So replicas agree wherever their segments end, and the log has no new gap.

// without is a batch without the selected records.
func (s *Selection) without(it *scan.Item, data []byte) ([]byte, error) {
	offsets, err := s.sift(it, func(int64, int64) ([]byte, error) { return data, nil })
	if err != nil || len(offsets) == 0 {
		return data, err
	}
	return s.sieve.Rewrite(0)
}

// PlanSegment plans a segment without the selection. Any damage in it is a
// *batch.CorruptionError.
func (s *Selection) PlanSegment(ctx context.Context, ref segfile.Ref) ([]plan.Change, error) {
	return rewrite.Segment(ref.Beside.Listing.Dir, ref.Base, func(w io.Writer) error {
		f, err := segfile.Open(ctx, ref)
		if err != nil {
			return err
		}
		defer f.Close()
		f.MaxBytes = s.MaxBytes
		r := f.Scan(scan.Options{})
		defer r.Close()
		for r.Next() {
			it := r.Item()
			if it.Kind != scan.Intact {
				return it.Corruption(ref.Path)
			}
			data, err := r.Bytes()
			if err != nil {
				return err
			}
			if data, err = s.without(it, data); err != nil {
				return segfile.DecodeError(ref.Path, it, err)
			}
			if _, err := w.Write(data); err != nil {
				return err
			}
		}
		return r.Err()
	})
}

// PlanLeftover plans a leftover without the selection, and without the damage
// that shows it. The rest stays, since it may be the only copy.
func (s *Selection) PlanLeftover(ctx context.Context, found *Found) ([]plan.Change, error) {
	write := func(w io.Writer) error {
		return s.open(ctx, found.Path, func(scanner *scan.Scanner, r io.ReaderAt) (err error) {
			for err == nil && scanner.Next() {
				it := scanner.Item()
				if slices.ContainsFunc(found.Damaged, func(d checkpoint.Range) bool { return d.First == it.Position }) {
					continue
				}
				var data []byte
				if it.Kind == scan.Intact {
					if offsets, undecoded := s.sift(it, scanner.Load); undecoded == nil && len(offsets) > 0 {
						data, err = s.sieve.Rewrite(0)
					}
				}
				if err == nil && data != nil {
					_, err = w.Write(data)
				} else if err == nil {
					_, err = io.CopyN(w, io.NewSectionReader(r, it.Position, it.Length), it.Length)
				}
			}
			return err
		})
	}
	var size counter
	if err := write(&size); err != nil || size == 0 {
		return []plan.Change{{Path: found.Path, Remove: true}}, err
	}
	return []plan.Change{{Path: found.Path, Write: write, Length: int64(size)}}, nil
}

type counter int64

func (c *counter) Write(data []byte) (int, error) {
	*c += counter(len(data))
	return len(data), nil
}
