package segfile

import (
	"context"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/derive"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/scan"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/index"
)

// NewestSnapshot reads the newest sound producer snapshot at or below offset,
// and gives its offset; −1 if there is none.
func NewestSnapshot(l *layout.Listing, offset int64) ([]checkpoint.Producer, int64, error) {
	for _, at := range slices.Backward(l.Snapshots) {
		if at > offset {
			continue
		}
		data, err := vfs.ReadOptional(layout.Path(l.Dir, at, layout.Snapshot))
		if err != nil {
			return nil, 0, err
		}
		if producers, err := checkpoint.ParseSnapshot(data); err == nil {
			return producers, at, nil
		}
	}
	return nil, -1, nil
}

// ReplayTransactions follows a directory's transactions to the end of the
// segment at base, and lists the aborts whose markers lie in that segment.
func ReplayTransactions(ctx context.Context, dir string, base int64) (*derive.Transactions, []index.Abort, error) {
	l, err := layout.List(dir)
	if err != nil {
		return nil, nil, err
	}
	producers, from, err := NewestSnapshot(l, base)
	if err != nil {
		return nil, nil, err
	}
	state := derive.WithOpen(derive.InSnapshot(producers))
	var aborts []index.Abort
	for _, ref := range Refs(l) {
		if ref.Base > base || ref.Ceiling > 0 && ref.Ceiling <= from {
			continue
		}
		f, err := Open(ctx, ref)
		if err != nil {
			return nil, nil, err
		}
		s := f.Scan(scan.Options{})
		for s.Next() {
			if it := s.Item(); it.Kind == scan.Intact && it.BaseOffset >= from {
				if abort, ok := state.Add(&it.Header, it.Marker); ok && ref.Base == base {
					aborts = append(aborts, abort)
				}
			}
		}
		s.Close()
		if f.Close(); s.Err() != nil {
			return nil, nil, s.Err()
		}
	}
	return state, aborts, nil
}
