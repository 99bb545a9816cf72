// Package dump turns records into text and back: [Write] prints logs and the
// files beside them, and [Append] reads lines, JSON or raw batches into a
// partition. Both stream, whatever the size.
package dump

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"time"

	"logtool/pkg/dump/internal/decode"
	"logtool/pkg/dump/internal/payload"
	"logtool/pkg/dump/internal/printer"
	"logtool/pkg/dump/internal/sink"
	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/segment/batch"
)

// Format is a way to write records.
type Format string

// The formats.
const (
	Table   Format = "table"   // for people; output only
	JSON    Format = "json"    // JSON Lines
	Value   Format = "value"   // each value and a newline
	Raw     Format = "raw"     // batches as stored
	Bytes   Format = "bytes"   // one record's value and nothing else; output only
	Parquet Format = "parquet" // files under Options.Output; output only
)

// Options say what Write prints. The zero value prints every record as a table.
type Options struct {
	Format  Format
	Batches bool // a row for each batch, not each record
	Base64  bool // every key and value, in Table, JSON or Value
	// Output is the directory for Parquet. It gets topic=T/partition=N folders,
	// from one replica of each partition.
	Output string
	// If Shards is not 0, only the share of the partitions that falls to worker Shard, from 0, is read.
	Shard, Shards int

	// The range is half open. A time stands for the first offset that reaches it.
	From, To         *int64
	FromTime, ToTime *int64
	Limit            *int64 // the first so many rows of the whole run
	Tail             *int64 // the last so many rows of each partition

	// A record is printed if it passes every filter. On a decoded topic Key and
	// Grep also look at the decoded text.
	Key         []byte
	Grep        *regexp.Regexp       // in the key or the value
	GrepHeaders bool                 // and in the headers
	Headers     []batch.RecordHeader // a nil value matches any
	ProducerID  *int64

	ReadCommitted  bool   // only what a read_committed consumer gets
	Decode         string // auto (the default), none, offsets, transactions, metadata, share or remote
	Follow         bool   // wait for more until the context ends
	IncludeDamaged bool   // print, and mark, what still parses of a damaged batch
	MaxBatchBytes  int64
	// Schemas decodes keys and values in the schema registry's framing. It is the
	// registry's URL, a schema's file, or the _schemas partition or its log directory.
	Schemas string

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
	// Undecoded counts the records that name a schema and stay bytes: those that were
	// selected, and those whose text might have been.
	Undecoded int64
	Files     int64 // of Parquet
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
	case o.Base64 && (o.Batches || !format.Base64):
		return nil, errors.New("--base64 is for records as a table, JSON or --format value")
	case (o.Format == Parquet) != (o.Output != ""):
		return nil, errors.New("--format parquet and --output DIR need each other")
	case o.Follow && (o.Format == Parquet || o.Format == Bytes):
		return nil, fmt.Errorf("--follow has no end, which --format %s needs", o.Format)
	case o.From != nil && o.FromTime != nil, o.To != nil && o.ToTime != nil:
		return nil, errors.New("give each bound as an offset or as a time, not both")
	case o.From != nil && o.To != nil && *o.From > *o.To:
		return nil, fmt.Errorf("--from %d lies above --to %d", *o.From, *o.To)
	case o.Batches:
		return format.Batches, nil
	}
	return format, nil
}

// query is what the options select of one place.
func (o *Options) query(unit stream.Unit, place layout.Partition, schemas *payload.Catalog) stream.Query {
	q := stream.Query{
		Unit: unit, From: o.From, To: o.To, FromTime: o.FromTime, ToTime: o.ToTime, Limit: o.Limit, Tail: o.Tail,
		ProducerID: o.ProducerID, Filter: o.filter(), Decoders: decode.For(o.Decode, place),
		ReadCommitted: o.ReadCommitted, Follow: o.Follow, IncludeDamaged: o.IncludeDamaged, MaxBatchBytes: o.MaxBatchBytes,
	}
	if schemas != nil && decode.For("auto", place).Data == nil { // Kafka's own records can look framed
		q.Decoders.Payloads = schemas.Decode
	}
	return q
}

func (o *Options) filter() *stream.Filter {
	return stream.NewFilter(o.Key, o.Grep, o.Headers).InHeaders(o.GrepHeaders)
}

// Write prints files, partitions and log directories to w, in offset order. At
// damage it calls Warn and carries on with the next intact batch. It opens files
// read-only, creates nothing but Parquet's Output, and works beside a running broker.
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
	out := &printer.Output{
		Format: format, Style: sink.Style{Labelled: many, Location: o.Location, Color: o.Color, Base64: o.Base64},
		Limit: *cmp.Or(o.Limit, new(int64(math.MaxInt64))), To: w, Warn: o.Warn,
	}
	var schemas *payload.Catalog
	if o.Schemas != "" {
		if schemas, err = o.openSchemas(ctx, out.Note); err != nil {
			return Result{}, err
		}
	}
	var one bytes.Buffer
	switch o.Format {
	case Bytes: // a second row shows that there are too many
		out.Limit, out.To = min(out.Limit, 2), &one
		o.Limit = &out.Limit
	case Parquet:
		if err := makeOutput(o.Output); err != nil {
			return Result{}, err
		}
		inputs, err = o.oneOfEach(ctx, inputs, out.Note)
	}
	files, printErr := o.print(ctx, inputs, schemas, out)
	if err = errors.Join(err, printErr); o.Format == Bytes && err == nil {
		out.Rows, err = writeOne(w, one.Bytes(), out.Rows, o.Warn)
	}
	if out.Undecoded > stream.NamedUndecoded {
		o.Warn(fmt.Errorf("in all, %d records could not be decoded, and stay bytes", out.Undecoded))
	} else if schemas != nil && !schemas.Used() && out.Rows > 0 && err == nil && format.Unit < stream.Headers {
		o.Warn(errors.New("--schemas had nothing to decode: no key or value starts with a zero byte and a schema's id"))
	}
	return Result{out.Rows, out.Damaged, out.Undecoded, files}, err
}

// print sends each input to out, and counts the files that it makes.
func (o *Options) print(ctx context.Context, inputs []input, schemas *payload.Catalog, out *printer.Output) (files int64, err error) {
	for _, in := range inputs {
		if out.Rows >= out.Limit {
			break
		}
		q := o.query(out.Format.Unit, in.place, schemas)
		out.Style.Place = in.place
		// One bad partition does not stop the rest.
		if o.Format == Parquet {
			n, exportErr := in.export(ctx, q, out, o.Output)
			files, err = files+n, errors.Join(err, exportErr)
		} else {
			err = errors.Join(err, in.print(ctx, q, out))
		}
		if out.Failed != nil || ctx.Err() != nil || schemas != nil && schemas.Failed() {
			break
		}
	}
	return files, err
}
