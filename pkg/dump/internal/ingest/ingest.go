// Package ingest parses input into batches, and writes them to a partition.
package ingest

import (
	"cmp"
	"context"
	"io"

	"logtool/pkg/partition"
	"logtool/pkg/segment/batch"
)

// Format is one kind of input.
type Format struct {
	text      bool // it may start with a byte order mark
	newParser func(*encoder) parser
}

// Options mean what the fields of dump.Input do, with the defaults filled in.
type Options struct {
	Format                        *Format
	KeySeparator                  []byte
	KeepOffsets                   bool
	LeaderEpoch                   *int32
	Headers                       []batch.RecordHeader
	Timestamp                     *int64
	MaxRecordBytes, MaxBatchBytes int64
	BatchBytes                    int
	Codec                         batch.Codec
	Warn                          func(error)
}

// Result is what Run wrote.
type Result struct {
	Records                 int64
	FirstOffset, LastOffset *int64
	Skipped                 int64
}

// Run writes r to p until it ends, ctx does, or a part of it is bad.
func Run(ctx context.Context, p *partition.Partition, r io.Reader, o Options) (Result, error) {
	e := &encoder{in: &o, next: p.HighWaterMark(), writer: newWriter(p, o.KeepOffsets)}
	defer close(e.writer.queue)
	err := feed(ctx, r, o.Format.text, o.Format.newParser(e), e)
	// A failure to write comes first: not all lines before a bad one are there.
	err = cmp.Or(e.finish(), err)
	e.writer.result.Skipped = e.skipped
	return e.writer.result, err
}
