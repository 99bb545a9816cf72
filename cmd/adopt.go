package cmd

import (
	"github.com/urfave/cli/v2"

	"logtool/pkg/recover"
)

func adoptCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "adopt", ArgsUsage: "SOURCE TARGET...", Usage: "put a -stray directory or a backup into an existing topic",
		Description: `Copies a partition from anywhere into each replica of a partition that exists
here. Offsets and timestamps stay; the topic id, leader epochs and producer
ids become this cluster's. SOURCE is only read. The nodes must be stopped.

  logtool adopt backup/orders-0 n1/orders-0 n2/orders-0 n3/orders-0 --dry-run
  logtool adopt n1/orders-0.*-stray n1/orders-0 n2/orders-0 n3/orders-0
  logtool adopt backup/orders-0 /var/lib/kafka/orders-0 --partial --replace`,
		Flags: withCommon(append([]cli.Flag{
			switchFlag("replace", "remove the records that the targets hold"),
			switchFlag("partial", "go ahead without the replicas on other hosts"),
			listFlag("transaction", "end an open transaction as `ID=HOW`, where HOW is commit or abort (abort)"),
			switchFlag("deep", "also decompress and parse every record of the source"),
			metadataFlag(), maxBatchFlag(), allFlag(),
		}, writingFlags()...)...),
		Action: e.action(e.adopt),
	}
}

func (e *env) adopt(f *flags) error {
	paths := f.operands(2, -1)
	how := recover.Adoption{Options: f.checking(), Writing: f.writing(), Replace: f.Bool("replace"), Partial: f.Bool("partial")}
	var placed map[int64]map[int64]recover.Ending
	if how.Transactions, placed = f.transactions(); len(placed) > 0 {
		f.fail("--transaction: a producer has one open transaction here, so leave out @OFFSET")
	}
	if f.err != nil {
		return f.err
	}
	defer e.interruptible()()
	outcome, err := recover.Adopt(e.ctx, paths[0], paths[1:], how)
	return e.showOutcome(outcome, "ADOPTED", err)
}
