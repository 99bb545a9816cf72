package segfile

import (
	"context"

	"logtool/pkg/internal/source"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
)

// ReplayTransactions follows a directory's transactions to the end of the
// segment at base, and lists the aborts whose markers lie in that segment.
func ReplayTransactions(ctx context.Context, t source.Tree, dir string, base int64) (*derive.Transactions, []index.Abort, error) {
	p, err := evidence.Around(t, dir)
	if err != nil {
		return nil, nil, err
	}
	return replayTransactions(ctx, p, base)
}

func replayTransactions(ctx context.Context, p *evidence.Partition, base int64) (*derive.Transactions, []index.Abort, error) {
	snapshot, err := evidence.NewestSnapshot(p.Listing, base)
	if err != nil {
		return nil, nil, err
	}
	state, from := derive.WithOpen(derive.InSnapshot(snapshot.Claims)), snapshot.Offset
	var aborts []index.Abort
	for _, ref := range Refs(p) {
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

// endedUnmarked names the snapshot at the next segment's start, if that has a transaction
// ended which has a batch in this segment and no marker. No cleaner leaves that.
func (f *File) endedUnmarked() (string, error) {
	next, err := evidence.SnapshotAt(f.Beside.Listing, f.Ceiling)
	if !next.Sound() || len(next.Claims) == 0 || err != nil {
		return "", err
	}
	state, _, err := replayTransactions(context.Background(), f.Beside, f.Base)
	if err != nil {
		return "", err
	}
	for _, p := range next.Claims {
		if txn, open := state.Of(p.ID); open && txn.LastOffset >= f.Base && (p.TransactionStart < 0 || p.TransactionStart > txn.LastOffset) {
			return next.Path, nil
		}
	}
	return "", nil
}
