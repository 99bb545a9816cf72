// Package dump turns records into text and back: [Write] prints logs and the
// files beside them, and [Append] reads lines, JSON or raw batches into a
// partition. Both stream, whatever the size.
package dump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"time"

	"logtool/pkg/dump/internal/decode"
	"logtool/pkg/dump/internal/printer"
	"logtool/pkg/dump/internal/sink"
	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/internal/mount"
	"logtool/pkg/segment/batch"
)

// Format is a way to write records.
type Format string

// The formats.
const (
	Table Format = "table" // for people; output only
	JSON  Format = "json"  // JSON Lines
	Value Format = "value" // each value and a newline
	Raw   Format = "raw"   // batches as stored
)

// Options say what Write prints. The zero value prints every record as a table.
type Options struct {
	Format  Format
	Batches bool // a row for each batch, not each record

	// The range is half open. A time stands for the first offset that reaches it.
	From, To         *int64
	FromTime, ToTime *int64
	Limit            *int64 // the first so many rows of the whole run
	Tail             *int64 // the last so many rows of each partition

	// A record is printed if it passes every filter. On a decoded topic Key and
	// Grep also look at the decoded text.
	Key        []byte
	Grep       *regexp.Regexp       // in the key or the value
	Headers    []batch.RecordHeader // a nil value matches any
	ProducerID *int64

	ReadCommitted  bool   // only what a read_committed consumer gets
	Decode         string // auto (the default), none, offsets, transactions, metadata, share or remote
	Follow         bool   // wait for more until the context ends
	IncludeDamaged bool   // print, and mark, what still parses of a damaged batch
	MaxBatchBytes  int64

	Location *time.Location // of a table's times; UTC by default
	Color    bool
	Stdin    io.Reader // what the path "-" stands for
	// Warn is told of damage, as a *batch.CorruptionError, and of what else a
	// reader should know. Calls do not overlap.
	Warn func(error)
}

// Result is what Write met.
type Result struct {
	Rows    int64
	Damaged int64 // ranges
}

// complete fills in the defaults, checks the options, and finds the format.
func (o *Options) complete() (*sink.Format, error) {
	o.Decode, o.Location = cmp.Or(o.Decode, "auto"), cmp.Or(o.Location, time.UTC)
	if o.Warn == nil {
		o.Warn = func(error) {}
	}
	format, err := sink.Named(string(cmp.Or(o.Format, Table)))
	switch err = cmp.Or(err, decode.Check(o.Decode)); {
	case err != nil:
		return nil, err
	case o.Batches && format.Batches == nil:
		return nil, errors.New("--batches prints a table or JSON")
	case o.IncludeDamaged && !format.Marks:
		return nil, errors.New("--include-damaged needs a format that can mark them: table or json")
	case o.From != nil && o.FromTime != nil, o.To != nil && o.ToTime != nil:
		return nil, errors.New("give each bound as an offset or as a time, not both")
	case o.From != nil && o.To != nil && *o.From > *o.To:
		return nil, fmt.Errorf("--from %d lies above --to %d", *o.From, *o.To)
	case o.Batches:
		return format.Batches, nil
	}
	return format, nil
}

// Write prints files, partitions and log directories to w, in offset order. At
// damage it calls Warn and carries on with the next intact batch. It opens files
// read-only, creates nothing, and works beside a running broker.
func Write(ctx context.Context, w io.Writer, paths []string, options Options) (Result, error) {
	o := &options
	format, err := o.complete()
	if err != nil {
		return Result{}, err
	}
	inputs, many, err := o.resolve(mount.Tree, paths)
	if err != nil {
		return Result{}, err
	}
	q := stream.Query{
		Unit: format.Unit, From: o.From, To: o.To, FromTime: o.FromTime, ToTime: o.ToTime, Limit: o.Limit, Tail: o.Tail,
		ProducerID: o.ProducerID, Filter: stream.NewFilter(o.Key, o.Grep, o.Headers),
		ReadCommitted: o.ReadCommitted, Follow: o.Follow, IncludeDamaged: o.IncludeDamaged, MaxBatchBytes: o.MaxBatchBytes,
	}
	out := &printer.Output{
		Format: format, Style: sink.Style{Labelled: many, Location: o.Location, Color: o.Color},
		Limit: *cmp.Or(o.Limit, new(int64(math.MaxInt64))), To: w, Warn: o.Warn,
	}
	for _, in := range inputs {
		if out.Rows >= out.Limit {
			break
		}
		q.Decoders, out.Style.Place = decode.For(o.Decode, in.place), in.place
		// One bad partition does not stop the rest.
		if err = errors.Join(err, in.print(ctx, q, out)); out.Failed != nil || ctx.Err() != nil {
			break
		}
	}
	return Result{out.Rows, out.Damaged}, err
}
