package recover

import (
	"context"
	"errors"
	"time"

	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/mend"
)

// Truncation says where Truncate ends a log. Its zero value says offset 0, which
// removes every record. TruncateTo and TruncateToTime cannot be called without a bound.
type Truncation struct {
	Writing
	// To is the first offset to remove.
	To int64
	// ToTime, if set, stands for the first offset whose timestamp reaches it.
	ToTime *int64
	// SplitBatch rewrites a batch that holds To, without its later records. That
	// is safe only where no other replica has the batch.
	SplitBatch    bool
	MaxBatchBytes int64
}

// Truncate removes an offset and all later ones from a partition, and brings
// every sidecar and checkpoint into line. At or past the log end it does nothing.
func Truncate(ctx context.Context, path string, t Truncation) (*Outcome, error) {
	j, err := narrowJob(ctx, path, Options{MaxBatchBytes: t.MaxBatchBytes})
	if err != nil {
		return nil, err
	}
	return j.write("truncate", t.Writing, func(d *check.Diagnosis, _ *mend.Peers) (mend.Result, error) {
		return mend.Truncate(d, mend.Truncation{To: t.To, ToTime: t.ToTime, SplitBatch: t.SplitBatch, Allowed: t.allowed()})
	})
}

// TruncateTo is Truncate from an offset on. One inside a batch is a
// *partition.InsideBatchError.
func TruncateTo(ctx context.Context, path string, offset int64, w Writing) (*Outcome, error) {
	return Truncate(ctx, path, Truncation{Writing: w, To: offset})
}

// TruncateToTime is Truncate from the first record whose timestamp reaches t. It
// refuses the zero time, which every record reaches.
func TruncateToTime(ctx context.Context, path string, t time.Time, w Writing) (*Outcome, error) {
	if t.IsZero() {
		return nil, errors.New(path + ": no time was given to truncate to")
	}
	return Truncate(ctx, path, Truncation{Writing: w, ToTime: new(t.UnixMilli())})
}
