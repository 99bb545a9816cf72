package recover

import (
	"context"

	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/mend"
)

// Truncation says where Truncate ends a log.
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
