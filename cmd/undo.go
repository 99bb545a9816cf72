package cmd

import (
	"errors"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/report"
	"logtool/pkg/recover"
)

func undoCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "undo", ArgsUsage: "DIR", Usage: "take back the last repair",
		Description: `Restores, byte for byte, what the last recover, truncate, trim, compact,
adopt or rebuild-metadata changed. It refuses if a segment has changed since.
Run it again for the run before. In a log directory it takes back each
partition's own last run, however old: look at --list first.

  logtool undo orders-0
  logtool undo /var/lib/kafka --list
  logtool undo /var/lib/kafka --discard
  logtool undo orders-0 --undo-dir /mnt/spare`,
		Flags: withCommon(
			switchFlag("list", "show what is kept, and its size"),
			switchFlag("discard", "free all that is kept"),
			pathFlag("undo-dir", "the `DIR` that the run was given"), allFlag()),
		Action: e.action(e.undo),
	}
}

func (e *env) undo(f *flags) error {
	dir, undoDir := f.operands(1, 1)[0], f.path("undo-dir")
	if f.oneOf("list", "discard"); f.err != nil {
		return f.err
	}
	call, word, none := recover.Undo, "UNDONE", "Nothing to undo. If the run had an --undo-dir, give it here too."
	if f.Bool("list") {
		call, word, none = recover.ListKept, "KEPT", "Nothing is kept."
	} else if f.Bool("discard") {
		call, word, none = recover.DiscardKept, "FREED", "Nothing is kept."
	}
	defer e.interruptible()()
	result, err := call(e.ctx, dir, undoDir)
	if result == nil || err != nil && len(result.Runs) == 0 {
		return err
	}
	show(e, result, func(r report.Report) { r.Kept(result, word, none) })
	var warnings []error
	for _, warning := range result.Warnings {
		warnings = append(warnings, errors.New(warning))
	}
	e.warnOf(warnings)
	return verdict(len(result.Runs) > 0 || word != "UNDONE", err)
}
