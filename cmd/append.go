package cmd

import (
	"fmt"
	"math"
	"strings"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/report"
	"logtool/cmd/internal/screen"
	"logtool/pkg/dump"
	"logtool/pkg/partition"
	"logtool/pkg/segment/batch"
)

func appendCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "append", ArgsUsage: "DIR", Usage: "write records from standard input to a partition",
		Description: `Creates DIR if need be, and syncs before it exits 0. A bad line stops it: all
lines before are durable, and none after is written. --json names the input
format too, unless --format does.

  printf 'a\nb\n' | logtool append events-0
  logtool append events-0 --key-separator '\t' < pairs.tsv
  kcat -C -J -e -b broker:9092 -t orders | logtool append orders-0 --json
  logtool dump old-0 --format raw |
    logtool append new-0 --format raw --keep-offsets`,
		Flags: withCommon(
			valueFlag("format", "read `FORMAT`: value (a record a line), json or raw"),
			valueFlag("key-separator", "split each line into key and value at `SEP`"),
			switchFlag("keep-offsets", "keep the input's offsets, and a raw batch's epoch"),
			listFlag("header", "give `K=V` to every record without headers"),
			valueFlag("timestamp", "give `TIME` to every record without one (now)"),
			valueFlag("compression", "the `CODEC`: none, gzip, snappy, lz4 or zstd"),
			valueFlag("batch-bytes", "fill batches to `SIZE` before compression (16KiB)"),
			valueFlag("segment-bytes", "roll segments at `SIZE` (1GiB)"),
			valueFlag("index-interval-bytes", "the `SIZE` between index entries (4096)"),
			valueFlag("leader-epoch", "the `EPOCH` of every batch (the log's latest)"),
			valueFlag("max-record-bytes", "refuse a record past `SIZE` (64MiB)"),
			maxBatchFlag()),
		Action: e.action(e.append),
	}
}

func (e *env) append(f *flags) error {
	dir := f.operands(1, 1)[0]
	in := dump.Input{
		Format: f.format(), KeepOffsets: f.Bool("keep-offsets"), Headers: f.headers(false), Timestamp: f.time("timestamp"),
		MaxRecordBytes: f.limit("max-record-bytes"), MaxBatchBytes: f.limit("max-batch-bytes"), Warn: e.warn,
		Config: partition.Config{SegmentBytes: f.limit("segment-bytes"), IndexIntervalBytes: f.interval(), BatchBytes: int(f.limit("batch-bytes"))},
	}
	if f.IsSet("key-separator") {
		in.KeySeparator = []byte(strings.ReplaceAll(f.String("key-separator"), `\t`, "\t"))
	}
	if f.IsSet("compression") {
		var err error
		if in.Config.Codec, err = batch.ParseCodec(f.String("compression")); err != nil {
			f.fail("--compression: %w", err)
		}
	}
	if epoch := f.number("leader-epoch"); epoch != nil {
		if in.Config.LeaderEpoch = new(int32(*epoch)); *epoch > math.MaxInt32 {
			f.fail("--leader-epoch: %d does not fit 31 bits", *epoch)
		}
	}
	if f.err != nil {
		return f.err
	}
	defer e.interruptible()()
	result, err := dump.Append(e.ctx, dir, e.stdin, in)
	if result.Skipped > 0 {
		e.say(fmt.Sprintf("logtool: skipped %s: blank, or a control or aborted record", screen.Count(result.Skipped, "line")))
	}
	if err == nil || result.Records > 0 {
		show(e, result, func(r report.Report) {
			if text := "Appended " + screen.Count(result.Records, "record"); result.FirstOffset == nil {
				r.Line(text, ".")
			} else {
				r.Line(text, ", offsets ", screen.Span(result.FirstOffset, result.LastOffset), ".")
			}
		})
	}
	return err
}
