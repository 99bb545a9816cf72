package partition

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
)

// Config tunes a Partition. A zero field takes its default.
type Config struct {
	// SegmentBytes is the size past which a segment rolls; 1 GiB.
	SegmentBytes int64
	// SegmentAge rolls a segment when a batch's timestamp is that much later
	// than its first batch's; never.
	SegmentAge time.Duration
	// IndexIntervalBytes is the distance between index entries; 4096.
	IndexIntervalBytes int64
	// Codec compresses the batches of Append and AppendBatch; none.
	Codec batch.Codec
	// BatchBytes bounds a batch that waiting Append calls share; 16 KiB.
	BatchBytes int
	// RetentionBytes deletes oldest segments while the rest hold that much; off.
	RetentionBytes int64
	// RetentionAge deletes oldest segments whose records are all that old, the
	// active one too; off.
	RetentionAge time.Duration
	// LeaderEpoch is given to new batches, and may not lie below the log's
	// latest, which is the default.
	LeaderEpoch *int32

	// SyncEveryAppend makes an append return only once it is durable; off.
	SyncEveryAppend bool
	// SyncInterval syncs that long after the first append that is not yet durable; off.
	SyncInterval time.Duration
	// SyncBytes syncs once that much is not yet durable; off.
	SyncBytes int64

	// Compaction keeps only each key's latest record; off. Append and AppendBatch
	// then refuse a record without a key.
	Compaction *Compaction
}

func (c *Config) complete() error {
	switch {
	case c.SegmentBytes < 0 || c.SegmentBytes > math.MaxInt32:
		return fmt.Errorf("a segment cannot have %d bytes: the limit is %d", c.SegmentBytes, math.MaxInt32)
	case c.Codec > batch.Zstd:
		return fmt.Errorf("codec %d is unknown", c.Codec)
	case min(c.IndexIntervalBytes, int64(c.BatchBytes), c.RetentionBytes, c.SyncBytes) < 0 || min(c.RetentionAge, c.SegmentAge, c.SyncInterval) < 0:
		return errors.New("a size or age in the configuration is negative")
	}
	c.SegmentBytes = cmp.Or(c.SegmentBytes, 1<<30)
	c.IndexIntervalBytes = cmp.Or(c.IndexIntervalBytes, derive.DefaultInterval)
	c.BatchBytes = cmp.Or(c.BatchBytes, 16<<10)
	if c.Compaction == nil {
		return nil
	}
	c.Compaction = new(*c.Compaction)
	return c.Compaction.complete()
}
