package cmd

import (
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/report"
	"logtool/pkg/dump"
	"logtool/pkg/recover"
)

func eraseCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "erase", ArgsUsage: "DIR... --key|--offset|--grep VALUE", Usage: "remove some records for good",
		Description: `Removes the records that meet every condition, and their copies in undo data,
leftovers and strays. No offset moves. Without --yes it only lists them, and
exits 1. With it the broker must be stopped, and nothing is kept for undo.
Run the same command on every replica.

  logtool erase /var/lib/kafka --key customer-4711
  logtool erase orders-0 orders-1 --grep 'AKIA[0-9A-Z]{16}' --yes
  logtool erase orders-0 --offset 1203 --offset 1300-1310 --yes`,
		Flags: withCommon(
			valueFlag("key", "only records with this `KEY`"),
			valueFlag("grep", "only records whose key or value matches `REGEXP`"),
			listFlag("header", "only records with the header `K=V`"),
			listFlag("offset", "only the record at `OFFSET`, or FIRST-LAST with both"),
			switchFlag("yes", "remove them; this cannot be undone"),
			listFlag("allow", "take the one `RISK` that a refusal names"),
			pathFlag("undo-dir", "also search a `DIR` that earlier runs were given"),
			maxBatchFlag(), allFlag()),
		Action: e.action(e.erase),
	}
}

func (e *env) erase(f *flags) error {
	paths := f.operands(1, -1)
	filter := dump.Options{Grep: f.pattern("grep"), Headers: f.headers(true)}
	if f.IsSet("key") {
		filter.Key = []byte(f.String("key"))
	}
	erasure := recover.Erasure{Offsets: f.offsetRanges(), Yes: f.Bool("yes"), Allow: f.writing().Allow, UndoDir: f.path("undo-dir"), MaxBatchBytes: f.limit("max-batch-bytes")}
	if filter.Matcher("") != nil {
		erasure.Match = func(topic string) recover.Matcher { return filter.Matcher(topic) }
	}
	if filter.Grep != nil && filter.Grep.Match(nil) && filter.Grep.MatchString("\x00") { // as from an unset variable
		f.fail("--grep matches any text at all, and would erase every record")
	}
	if f.err != nil {
		return f.err
	}
	defer e.interruptible()()
	result, err := recover.Erase(e.ctx, paths, erasure)
	if result == nil || err != nil && !e.json && len(result.Matches) == 0 {
		return err
	}
	show(e, result, func(r report.Report) { r.Erased(result, err == nil) })
	return verdict(result.OK, err)
}

// offsetRanges reads --offset, of which each is offsets or ranges between commas.
func (f *flags) offsetRanges() (ranges []recover.OffsetRange) {
	for _, list := range f.StringSlice("offset") {
		for text := range strings.SplitSeq(list, ",") {
			from, to, isRange := strings.Cut(text, "-")
			if !isRange {
				to = from
			}
			first, err1 := strconv.ParseInt(strings.TrimSpace(from), 10, 64)
			last, err2 := strconv.ParseInt(strings.TrimSpace(to), 10, 64)
			if err1 != nil || err2 != nil {
				f.fail("--offset: %q is not an offset such as 1203, or a range such as 1300-1310", text)
			}
			ranges = append(ranges, recover.OffsetRange{First: first, Last: last})
		}
	}
	return ranges
}
