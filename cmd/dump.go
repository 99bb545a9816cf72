package cmd

import (
	"context"
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/report"
	"logtool/cmd/internal/screen"
	"logtool/pkg/dump"
)

func dumpCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "dump", ArgsUsage: "PATH...", Usage: "print records, batches or an index, or write Parquet",
		Description: `Prints in offset order. At damage it says where, carries on, and exits 1.
Ranges are half open: --from is included and --to is not.

  logtool dump orders-0 --tail 20
  logtool dump orders-0 --from-time '2h ago' --key order-7 --json
  logtool dump __consumer_offsets-12 --grep billing --tail 1
  logtool dump orders-0/00000000000000000000.log --batches
  logtool dump orders-0 --follow --tail 0 --format value
  logtool dump orders-0 --schemas _schemas-0 --grep Berlin
  logtool dump /var/lib/kafka --format parquet --output /lake --shard 0/4`,
		Flags: withCommon(append(selectingFlags(),
			valueFlag("format", "print as `FORMAT`: table, json, value, bytes, raw or parquet"),
			pathFlag("output", "write Parquet under `DIR`"),
			switchFlag("base64", "give every key and value as base64"),
			switchFlag("batches", "one row a batch"),
			switchFlag("read-committed", "only what a read_committed consumer gets"),
			switchFlag("follow", "keep printing as the partition grows", "f"),
			switchFlag("include-damaged", "print, and mark, what parses of a damaged batch"),
			shardFlag(),
		)...),
		Action: e.action(e.dump),
	}
}

// selectingFlags are the ranges and filters.
func selectingFlags() []cli.Flag {
	return []cli.Flag{
		valueFlag("from", "start at `OFFSET`"),
		valueFlag("to", "stop before `OFFSET`"),
		valueFlag("from-time", "start at the first record at or after `TIME`"),
		valueFlag("to-time", "stop before the first record at or after `TIME`"),
		valueFlag("limit", "only the first `N`", "n"),
		valueFlag("tail", "only the last `N` of each partition"),
		valueFlag("key", "only records with this `KEY`"),
		keyHexFlag(),
		valueFlag("grep", "only records whose key or value matches `REGEXP`"),
		grepHeadersFlag(),
		listFlag("header", "only records with the header `K=V`"),
		valueFlag("producer-id", "only batches of this producer `ID`"),
		valueFlag("decode", "the `KIND` of internal records: auto, none, offsets, transactions, metadata, share or remote"),
		pathFlag("schemas", "decode by the schemas of `SOURCE`: a registry's URL, a file or _schemas-0"),
		maxBatchFlag(),
	}
}

// selection reads them.
func (f *flags) selection() dump.Options {
	return dump.Options{
		From: f.number("from"), To: f.number("to"), FromTime: f.time("from-time"), ToTime: f.time("to-time"),
		Limit: f.number("limit"), Tail: f.number("tail"),
		Key: f.key(), Grep: f.pattern("grep"), GrepHeaders: f.grepHeaders(), Headers: f.headers(true), ProducerID: f.number("producer-id"),
		Decode: f.String("decode"), Schemas: f.path("schemas"), MaxBatchBytes: f.limit("max-batch-bytes"), Warn: f.env.warn,
	}
}

func searches(o dump.Options) bool {
	return o.Key != nil || o.Grep != nil || o.Headers != nil || o.ProducerID != nil
}

func (e *env) dump(f *flags) error {
	paths, o := f.operands(1, -1), f.selection()
	o.Format, o.Batches, o.Location, o.Color, o.Stdin = f.format(), f.Bool("batches"), e.zone, e.color, e.stdin
	o.ReadCommitted, o.Follow, o.IncludeDamaged = f.Bool("read-committed"), f.Bool("follow"), f.Bool("include-damaged")
	o.Base64, o.Output = f.Bool("base64"), f.path("output")
	if o.Shard, o.Shards = f.shard(); f.err != nil {
		return f.err
	}
	if o.Follow || o.Format == dump.Parquet {
		defer e.interruptible()()
	}
	result, err := dump.Write(e.ctx, e.stdout, paths, o)
	if o.Format == dump.Parquet && (err == nil || result.Files > 0) {
		show(e, result, func(r report.Report) {
			r.Line("Wrote ", screen.Count(result.Rows, "record"), " in ", screen.Count(result.Files, "file"), ".")
		})
	}
	// The matches may all be another worker's.
	searched := o.Format == dump.Bytes || o.Shards < 2 && searches(o)
	if o.Follow && errors.Is(err, context.Canceled) || closedPipe(err) { // that is how those end
		err, searched = nil, false
	}
	return verdict(result.Damaged == 0 && result.Undecoded == 0 && (result.Rows > 0 || !searched), err)
}

// format reads --format, for which --json is short.
func (f *flags) format() dump.Format {
	format := dump.Format(f.String("format"))
	if f.Bool("json") && format == "" {
		return dump.JSON
	} else if f.Bool("json") && format != dump.JSON && f.Command.Name == "dump" {
		f.fail("--json and --format %s do not go together", format)
	}
	return format
}

func (f *flags) pattern(name string) *regexp.Regexp {
	if !f.IsSet(name) {
		return nil
	}
	text := f.String(name)
	re, err := regexp.Compile(text)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		at := max(strings.LastIndex(text, bad.Expr), 0)
		switch bad.Code { //nolint:exhaustive // only these blame the whole expression
		case syntax.ErrMissingParen:
			at = len(text)
		case syntax.ErrUnexpectedParen:
			for at = 0; at < len(text) && !failsAs(text[:at+1], bad.Code); {
				at++
			}
		case syntax.ErrTrailingBackslash:
			at = len(text) - 1
		}
		f.fail("--%s: bad regular expression %q at position %d: %s", name, text, at+1, bad.Code)
	}
	return re
}

func failsAs(text string, code syntax.ErrorCode) bool {
	_, err := syntax.Parse(text, syntax.Perl)
	bad, ok := errors.AsType[*syntax.Error](err)
	return ok && bad.Code == code
}
