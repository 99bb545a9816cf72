package dump

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"logtool/pkg/dump/internal/printer"
	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/evidence"
)

// input is one thing to print: a place, or else a pipe.
type input struct {
	place  layout.Partition
	logDir *evidence.LogDir
	pipe   io.Reader
}

// resolve lists what the paths hold. many means that rows must name their partition.
func (o *Options) resolve(t source.Tree, paths []string) (inputs []input, many bool, err error) {
	for _, path := range paths {
		if path == "-" && o.Stdin != nil {
			if o.Follow || o.ReadCommitted {
				return nil, false, errors.New("--follow and --read-committed need files, not a stream")
			} else if o.Format == Parquet || o.Shards != 0 {
				return nil, false, errors.New("--format parquet and --shard go by a partition's name, which a stream does not have")
			}
			inputs = append(inputs, input{pipe: o.Stdin})
			continue
		}
		if o.Follow && !mount.Local(path) {
			return nil, false, errors.New("--follow needs a partition on this machine, not in an archive, on a host or in a bucket")
		}
		target, err := layout.Resolve(t, path)
		if err != nil {
			return nil, false, err
		}
		logDir, err := evidence.OfLogDir(t, target.LogDir, false)
		if err != nil {
			return nil, false, err
		}
		for _, place := range target.Partitions {
			many = many || target.Whole || len(inputs) > 0 && inputs[0].place.Dir != place.Dir
			inputs = append(inputs, input{place: place, logDir: logDir})
		}
	}
	if o.Follow && len(inputs) != 1 {
		return nil, false, errors.New("--follow takes one partition")
	}
	if shard := (layout.Shard{Index: o.Shard, Count: o.Shards}); shard != (layout.Shard{}) {
		if err := shard.Check(); err != nil {
			return nil, false, err
		}
		inputs = slices.DeleteFunc(inputs, func(in input) bool { return !shard.Has(in.place) })
	}
	return inputs, many, nil
}

func (in input) print(ctx context.Context, q stream.Query, out *printer.Output) error {
	if in.pipe != nil {
		return out.Print(stream.OfPipe(ctx, q, in.pipe))
	}
	if path := filepath.Join(in.place.Dir, in.place.File); layout.KindOf(in.place.File) != layout.BatchFile {
		if out.Format.Entries == nil || q.Follow || q.Filter != nil || q.ProducerID != nil || q.FromTime != nil || q.ToTime != nil {
			return fmt.Errorf("%s: holds entries and no records; it takes a table or JSON, offsets, -n and --tail", path)
		}
		entries, err := stream.EntriesOf(q, in.place.Source, path, out.Limit-out.Rows)
		if err != nil {
			return err
		}
		return out.PrintEntries(entries)
	}
	log, err := in.open(ctx, q, out.Note)
	if err != nil {
		return err
	}
	s, err := stream.OfLog(ctx, q, log, out.Note)
	if err != nil {
		return err
	}
	return out.Print(s)
}

// open opens the log, and tells note of what is amiss before the query's first batch.
func (in input) open(ctx context.Context, q stream.Query, note func(error)) (*logview.Log, error) {
	log, err := logview.OpenPlaced(ctx, in.place, in.logDir)
	if err != nil {
		return nil, err
	}
	log.MaxBytes = q.MaxBatchBytes
	for _, warning := range log.Warnings {
		note(warning)
	}
	hole, err := log.HoleBefore()
	if hole != nil && q.Tail == nil && q.FromTime == nil && (q.From == nil || *q.From < log.Start) {
		note(hole)
	}
	return log, err
}
