package cmd

import (
	"slices"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/report"
	"logtool/pkg/recover"
)

func carveCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "carve", ArgsUsage: "IMAGE OUT", Usage: "find deleted partitions on a disk or its image",
		Description: `Searches a block device or a disk image for batches, and makes a directory
under OUT of each partition. Where it is unsure it leaves two pieces. IMAGE
is only read. Stop all writes to it first, and put OUT on another disk.

  logtool carve /dev/nvme1n1 /mnt/spare/found --except /var/lib/kafka
  logtool carve snapshot.img found --json`,
		Flags:  withCommon(listFlag("except", "leave out what the files in `LOGDIR` still hold"), allFlag()),
		Action: e.action(e.carve),
	}
}

func (e *env) carve(f *flags) error {
	paths, except := f.operands(2, 2), f.StringSlice("except")
	if slices.Contains(except, "") {
		f.fail("--except is empty")
	}
	if f.err != nil {
		return f.err
	}
	defer e.interruptible()()
	found, err := recover.Carve(e.ctx, paths[0], paths[1], recover.Carving{Except: except, Progress: e.progress()})
	if err != nil && (found == nil || len(found.Pieces) == 0) {
		return err
	}
	show(e, found, func(r report.Report) { r.Carved(found, paths[0]) })
	return verdict(len(found.Pieces) > 0, err)
}
