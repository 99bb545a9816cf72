package cmd

import (
	"context"
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/urfave/cli/v2"

	"logtool/pkg/dump"
)

func dumpCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "dump", ArgsUsage: "PATH...", Usage: "print records, batches or a sidecar's entries",
		Description: `Prints in offset order. At damage it says where, carries on, and exits 1.
Ranges are half open: --from is included and --to is not.

  logtool dump orders-0 --tail 20
  logtool dump orders-0 --from-time '2h ago' --key order-7 --json
  logtool dump __consumer_offsets-12 --grep billing --tail 1
  logtool dump orders-0/00000000000000000000.log --batches
  logtool dump orders-0 --follow --tail 0 --format value`,
		Flags: withCommon(
			valueFlag("format", "print as `FORMAT`: table, json, value or raw"),
			switchFlag("batches", "one row a batch"),
			valueFlag("from", "start at `OFFSET`"),
			valueFlag("to", "stop before `OFFSET`"),
			valueFlag("from-time", "start at the first record at or after `TIME`"),
			valueFlag("to-time", "stop before the first record at or after `TIME`"),
			valueFlag("limit", "only the first `N`", "n"),
			valueFlag("tail", "only the last `N` of each partition"),
			valueFlag("key", "only records with this `KEY`"),
			valueFlag("grep", "only records whose key or value matches `REGEXP`"),
			listFlag("header", "only records with the header `K=V`"),
			valueFlag("producer-id", "only batches of this producer `ID`"),
			switchFlag("read-committed", "only what a read_committed consumer gets"),
			valueFlag("decode", "the `KIND` of internal records: auto, none, offsets, transactions, metadata, share or remote"),
			switchFlag("follow", "keep printing as the partition grows", "f"),
			switchFlag("include-damaged", "print, and mark, what parses of a damaged batch"),
			maxBatchFlag()),
		Action: e.action(e.dump),
	}
}

func (e *env) dump(f *flags) error {
	paths := f.operands(1, -1)
	o := dump.Options{
		Format: f.format(), Batches: f.Bool("batches"),
		From: f.number("from"), To: f.number("to"), FromTime: f.time("from-time"), ToTime: f.time("to-time"),
		Limit: f.number("limit"), Tail: f.number("tail"),
		Grep: f.pattern("grep"), Headers: f.headers(true), ProducerID: f.number("producer-id"),
		ReadCommitted: f.Bool("read-committed"), Decode: f.String("decode"), Follow: f.Bool("follow"),
		IncludeDamaged: f.Bool("include-damaged"), MaxBatchBytes: f.limit("max-batch-bytes"),
		Location: e.zone, Color: e.color, Stdin: e.stdin, Warn: e.warn,
	}
	if f.IsSet("key") {
		o.Key = []byte(f.String("key"))
	}
	if f.err != nil {
		return f.err
	}
	if o.Follow {
		defer e.interruptible()()
	}
	result, err := dump.Write(e.ctx, e.stdout, paths, o)
	searched := o.Key != nil || o.Grep != nil || o.Headers != nil || o.ProducerID != nil
	if o.Follow && errors.Is(err, context.Canceled) || closedPipe(err) { // that is how those end
		err, searched = nil, false
	}
	return verdict(result.Damaged == 0 && (result.Rows > 0 || !searched), err)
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
