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
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/schema"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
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

var decoders = map[string]schema.Topic{
	"none": schema.None, "offsets": schema.Offsets, "transactions": schema.Transactions,
	"metadata": schema.Metadata, "share": schema.Share, "remote": schema.Remote,
}

func (o *Options) complete() error {
	o.Format, o.Decode, o.Location = cmp.Or(o.Format, Table), cmp.Or(o.Decode, "auto"), cmp.Or(o.Location, time.UTC)
	if o.Warn == nil {
		o.Warn = func(error) {}
	}
	_, known := decoders[o.Decode]
	switch {
	case !slices.Contains([]Format{Table, JSON, Value, Raw}, o.Format):
		return fmt.Errorf("%q is not a format: use table, json, value or raw", o.Format)
	case !known && o.Decode != "auto":
		return fmt.Errorf("%q is not a decoder: use auto, none, offsets, transactions, metadata, share or remote", o.Decode)
	case o.Batches && (o.Format == Value || o.Format == Raw):
		return errors.New("--batches prints a table or JSON")
	case o.IncludeDamaged && (o.Format == Value || o.Format == Raw):
		return errors.New("--include-damaged needs a format that can mark them: table or json")
	case o.From != nil && o.FromTime != nil, o.To != nil && o.ToTime != nil:
		return errors.New("give each bound as an offset or as a time, not both")
	case o.From != nil && o.To != nil && *o.From > *o.To:
		return fmt.Errorf("--from %d lies above --to %d", *o.From, *o.To)
	}
	return nil
}

// input is one thing to print.
type input struct {
	place  layout.Partition
	logDir *evidence.LogDir
	stream bool
}

// run is one call of Write.
type run struct {
	Options
	Result
	ctx     context.Context
	w       io.Writer
	many    bool // rows name their partition
	heading bool // the table has one
	filter  *filter
	notes   map[string]bool
}

// Write prints files, partitions and log directories to w, in offset order. At
// damage it calls Warn and carries on with the next intact batch. It opens files
// read-only, creates nothing, and works beside a running broker.
func Write(ctx context.Context, w io.Writer, paths []string, options Options) (Result, error) {
	if err := options.complete(); err != nil {
		return Result{}, err
	}
	r := &run{Options: options, ctx: ctx, w: w, filter: newFilter(&options), notes: map[string]bool{}}
	sources, err := r.resolve(paths)
	if err != nil {
		return Result{}, err
	}
	for _, s := range sources {
		if r.Limit != nil && r.Rows >= *r.Limit {
			break
		}
		var failed *writeError
		if next := r.print(s); errors.As(next, &failed) || ctx.Err() != nil {
			return r.Result, errors.Join(err, next)
		} else if next != nil { // one bad partition does not stop the rest
			err = errors.Join(err, next)
		}
	}
	return r.Result, err
}

func (r *run) resolve(paths []string) (sources []input, err error) {
	for _, path := range paths {
		if path == "-" && r.Stdin != nil {
			if r.Follow || r.ReadCommitted {
				return nil, errors.New("--follow and --read-committed need files, not a stream")
			}
			sources = append(sources, input{stream: true})
			continue
		}
		target, err := layout.Resolve(vfs.Host, path)
		if err != nil {
			return nil, err
		}
		logDir, err := evidence.OfLogDir(vfs.Host, target.LogDir, false)
		if err != nil {
			return nil, err
		}
		for _, place := range target.Partitions {
			r.many = r.many || target.Whole || len(sources) > 0 && sources[0].place.Dir != place.Dir
			sources = append(sources, input{place: place, logDir: logDir})
		}
	}
	if r.Follow && len(sources) != 1 {
		return nil, errors.New("--follow takes one partition")
	}
	return sources, nil
}

func (r *run) print(s input) error {
	sel := selection{to: math.MaxInt64, place: s.place, topic: decoders[r.Decode]}
	if r.Decode == "auto" {
		if sel.topic = schema.TopicOf(s.place.Topic); layout.IsKRaftSnapshot(s.place.File) {
			sel.topic = schema.Metadata
		}
	}
	if r.To != nil {
		sel.to = *r.To
	}
	if s.stream {
		return r.printStream(sel)
	}
	if kind := layout.KindOf(s.place.File); kind != layout.BatchFile {
		return r.printEntries(filepath.Join(s.place.Dir, s.place.File), kind)
	}
	log, err := logview.Open(s.place, s.logDir)
	if err != nil {
		return err
	}
	log.MaxBytes = r.MaxBatchBytes
	for _, warning := range log.Warnings {
		r.note(warning)
	}
	return r.printLog(log, sel)
}

// note passes a remark on, once.
func (r *run) note(remark error) {
	var damage *batch.CorruptionError
	if errors.As(remark, &damage) {
		key := fmt.Sprint(damage.Path, damage.Position)
		if r.notes[key] {
			return
		}
		if r.Damaged++; len(r.notes) < 1000 {
			r.notes[key] = true
		}
	} else if r.notes[remark.Error()] || len(r.notes) >= 1000 {
		return
	} else {
		r.notes[remark.Error()] = true
	}
	r.Warn(remark)
}

// writeError is a failure of the output, which ends the whole run.
type writeError struct{ error }

func (e *writeError) Unwrap() error { return e.error }

func (r *run) write(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	if r.Format == Table && !r.heading {
		r.heading = true
		data = append(r.appendHeading(nil), data...)
	}
	if _, err := r.w.Write(data); err != nil {
		return &writeError{err}
	}
	return nil
}
