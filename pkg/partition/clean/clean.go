// Package clean compacts a log by Kafka's rules. It only reads: it gives the
// cleaned batches of one segment at a time to a writer, and the caller puts them
// in the segment's place.
//
//	c, err := clean.Start(ctx, segfile.Refs(files), clean.Options{
//		Below: highWatermark, Now: time.Now(), DeleteRetention: 24 * time.Hour,
//	})
//	for i := range c.Len() { // oldest first
//		result, err := c.Clean(ctx, i, temporary)
//		if result.Changed {
//			// Put temporary, synced, in the place of segment i, with result.Aborts
//			// as its transaction index and the other indexes derived anew.
//		}
//	}
//
// Segments must be replaced oldest first, each for good before the next, or a
// tombstone may go while its key's older value stays. The caller may stop after
// any of them. One that comes out empty may be removed, unless it is the first,
// whose name is the log's start.
//
// # What goes
//
// Only whole rolled segments are cleaned, up to the first that holds an open
// transaction, a record younger than MinLag, or an offset from Below on. No
// record past those supersedes any. Within them:
//
//   - A record goes if a later one has its key, if it has no key, or if its
//     transaction was aborted.
//   - A tombstone's batch is given a delete horizon, and the first cleaning from
//     that time on removes the tombstone. So it is with a marker, once no batch of
//     its transaction is left.
//   - The last batch of each producer, and the one with the last offset that is
//     cleaned, stay as bare headers when their records go, so that
//     sequences and offsets carry on.
//   - A message of magic 0 or 1 that loses some of its records becomes a batch of
//     magic 2. One that loses none stays as it is, tombstones and all.
//
// # Memory
//
// Options.Memory bounds what is held of keys and records. A log with more is
// read more often, and comes out the same. Beside that a Cleaner holds one batch,
// and some tens of bytes for each segment, live producer and aborted transaction.
package clean

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"logtool/pkg/internal/layout"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// DefaultMemory takes 1.9 million keys and 50 million records in one pass.
const DefaultMemory = 48 << 20

const minMemory = 1 << 10

// Options say how to clean. With the zero value nothing is cleaned.
type Options struct {
	// Below is the offset from which the log may yet be lost or truncated. Nothing
	// from there on is read.
	Below int64
	// Now is the time of the cleaning.
	Now time.Time
	// DeleteRetention and MinLag are delete.retention.ms and min.compaction.lag.ms.
	DeleteRetention, MinLag time.Duration
	// Snapshot is the newest producer snapshot, if there is one. A producer that it
	// lacks, and that has not written since, has expired and keeps no batch.
	Snapshot evidence.Snapshot
	// Memory is the budget in bytes, at least 1 KiB; 0 means DefaultMemory.
	Memory int64
	// MaxBatchBytes is the limit on decoding; 0 means batch.DefaultMaxBytes.
	MaxBatchBytes int64
}

// Result is what Clean made of a segment.
type Result struct {
	// Changed means that what was written differs from the segment.
	Changed bool
	// Bytes were written.
	Bytes int64
	// Removed counts the records that went, markers too, and Keyless those of them
	// that had no key.
	Removed, Keyless int64
	// Aborts are the entries of the segment's transaction index that are still needed.
	Aborts index.Aborts
}

// Cleaner is one cleaning of a log. It holds no file open, and is not safe for
// concurrent use.
type Cleaner struct {
	options  Options
	segments []segment // those to clean
	history
	marks marks
}

// Start reads a log's segments, given in order from its first, and decides how many
// can be cleaned. A last one with no Ceiling is the active one, which may be
// growing: it only tells how transactions ended and which producers went on.
// Damage in any other is a *batch.CorruptionError, here or from Clean.
func Start(ctx context.Context, log []segfile.Ref, options Options) (*Cleaner, error) {
	if options.Memory = cmp.Or(options.Memory, DefaultMemory); options.Memory < minMemory {
		return nil, fmt.Errorf("%d bytes of memory are too few to compact with: the least is %d", options.Memory, minMemory)
	}
	c := &Cleaner{options: options}
	if err := c.survey(ctx, log); err != nil {
		return nil, err
	}
	return c, nil
}

// Len is the number of segments, from the first, that can be cleaned.
func (c *Cleaner) Len() int { return len(c.segments) }

// OpenTransaction is where the oldest open transaction begins, if that is what
// keeps a rolled segment from being cleaned.
func (c *Cleaner) OpenTransaction() (offset int64, holds bool) { return c.stable, c.held }

// Clean writes what stays of segment i, one whole batch in each call of Write. It
// gives the same bytes each time, until that segment or a later one is replaced;
// so a call with io.Discard tells whether there is anything to do.
func (c *Cleaner) Clean(ctx context.Context, i int, w io.Writer) (Result, error) {
	s := &c.segments[i]
	aborts, err := evidence.Aborts(s.Source, s.Sidecar(layout.TxnIndex))
	if err != nil {
		return Result{}, err
	}
	p := &pass{Cleaner: c, ctx: ctx, next: s.first, open: derive.WithOpen(s.open), oldAborts: aborts.Claims}
	p.sieve.MaxBytes = c.options.MaxBatchBytes
	err = c.read(ctx, s, func(it *scan.Item, r *segfile.Reader) error {
		data, err := r.Bytes()
		if err != nil {
			return err
		}
		if data, err = p.clean(it, data); err != nil {
			return cmp.Or(p.err, segfile.DecodeError(s.Path, it, err))
		} else if p.err != nil || len(data) == 0 {
			return p.err
		}
		p.Bytes += int64(len(data))
		_, err = w.Write(data)
		return err
	})
	if err != nil {
		return Result{}, err
	}
	return p.Result, nil
}
