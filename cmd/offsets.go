package cmd

import (
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/report"
	"logtool/pkg/dump/offsets"
)

func offsetsCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "offsets", ArgsUsage: "PATH...", Usage: "list consumer groups' offsets, now or at an earlier time",
		Description: `Reads __consumer_offsets, and gives the lag where the data is there too. It
exits 1 if damage or compaction may have taken an answer. The CSV is what
kafka-consumer-groups.sh --reset-offsets --from-file takes.

  logtool offsets /var/lib/kafka
  logtool offsets /var/lib/kafka --group billing --at '2h ago' --format csv`,
		Flags: withCommon(
			valueFlag("group", "only this `GROUP`"),
			valueFlag("at", "what was committed at `TIME`"),
			valueFlag("format", "print as `FORMAT`: table, json, or with --group csv"),
			maxBatchFlag(), allFlag()),
		Action: e.action(e.offsets),
	}
}

func (e *env) offsets(f *flags) error {
	paths, format := f.operands(1, -1), f.String("format")
	o := offsets.Options{Group: f.path("group"), At: f.time("at"), MaxBatchBytes: f.limit("max-batch-bytes")}
	switch {
	case f.IsSet("format") && !slices.Contains([]string{"table", "json", "csv"}, format):
		f.fail("--format: %q is not table, json or csv", format)
	case e.json && format != "" && format != "json":
		f.fail("--json and --format %s do not go together", format)
	case format == "csv" && o.Group == "":
		f.fail("--format csv needs --group: its lines do not name one")
	}
	if f.err != nil {
		return f.err
	}
	result, err := offsets.Read(e.ctx, paths, o)
	if err != nil {
		return err
	}
	if e.json = e.json || format == "json"; format != "csv" {
		show(e, result, func(r report.Report) { r.Offsets(result, o.Group != "") })
	} else if len(result.Groups) > 0 {
		err = result.Groups[0].WriteCSV(e.stdout)
	}
	for _, texts := range [][]string{result.Doubts, result.Notes} {
		var warnings []error
		for _, text := range texts {
			warnings = append(warnings, errors.New(text))
		}
		e.warnOf(warnings)
	}
	found := slices.ContainsFunc(result.Groups, func(g offsets.Group) bool {
		return o.Group == "" || slices.ContainsFunc(g.Offsets, func(c offsets.Offset) bool { return c.Offset >= 0 })
	})
	return verdict(found && len(result.Doubts) == 0, err)
}
