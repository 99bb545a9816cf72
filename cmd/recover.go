package cmd

import (
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/report"
	"logtool/pkg/recover"
)

func recoverCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "recover", ArgsUsage: "PATH...", Usage: "repair a partition, a log directory or a cluster",
		Description: `With no flag it makes every repair that loses no intact batch. Damage that
intact batches follow needs a flag; they combine, least loss first. All that
is removed is kept for "logtool undo". The broker must be stopped.
Given several nodes, it fills each replica from the others.

  logtool recover /var/lib/kafka --dry-run
  logtool recover /var/lib/kafka
  logtool recover /mnt/broker-1 /mnt/broker-2 /mnt/broker-3
  logtool recover orders-0 --from-replica /mnt/broker-2/orders-0
  logtool recover orders-0 --heal --salvage
  logtool recover /mnt/failing/kafka --output /var/lib/kafka
  logtool recover payments-0 --salvage --transaction 4012=commit`,
		Flags: withCommon(slices.Concat([]cli.Flag{
			&cli.StringSliceFlag{Name: "from-replica", Usage: "fill damage from the replica at `PATH`: a directory, a raw dump, or -", TakesFile: true, KeepSpace: true},
			switchFlag("heal", "correct a single flipped bit"),
			switchFlag("salvage", "drop only the damaged bytes, leaving a gap"),
			listFlag("transaction", "with --salvage, `ID=HOW` a transaction stood, where HOW is commit, abort or open; ID@OFFSET=HOW is for one lost range"),
			valueFlag("doubtful", "`WHAT` to do with batches that may not belong to the log: keep or drop"),
			switchFlag("truncate", "drop all from the first damage on, as a broker would"),
			switchFlag("undelete", "bring back .deleted segments and -delete directories"),
			&cli.StringFlag{Name: "output", Usage: "only read PATH, and make `DIR` a mended copy of it", TakesFile: true},
			valueFlag("topic-id", "write `ID` to partition.metadata"),
			valueFlag("cluster-id", "write this cluster `ID` to meta.properties"),
			valueFlag("node-id", "write this node `ID` to meta.properties"),
			switchFlag("rebuild-indexes", "rebuild all indexes, sound or not"),
			valueFlag("index-interval-bytes", "the `SIZE` between rebuilt entries (4096)"),
		}, writingFlags(), checkingFlags())...),
		Action: e.action(e.recover),
	}
}

func (e *env) recover(f *flags) error {
	paths := f.operands(1, -1)
	repair := recover.Repair{
		Options: f.checking(), Writing: f.writing(),
		Heal: f.Bool("heal"), Salvage: f.Bool("salvage"), Truncate: f.Bool("truncate"),
		TopicID: f.path("topic-id"), ClusterID: f.path("cluster-id"), Doubtful: recover.Doubtful(f.path("doubtful")),
		Undelete: f.Bool("undelete"), Output: f.path("output"),
		RebuildIndexes: f.Bool("rebuild-indexes"), IndexIntervalBytes: f.interval(),
	}
	repair.Transactions, repair.TransactionsAt = f.transactions()
	if id := f.number("node-id"); id != nil {
		if repair.NodeID = new(int32(*id)); int64(*repair.NodeID) != *id {
			f.fail("--node-id: %d is too large", *id)
		}
	}
	for _, path := range f.StringSlice("from-replica") {
		switch path {
		case "":
			f.fail("--from-replica is empty")
		case "-":
			repair.ReplicaStream = e.stdin
		default:
			repair.Replicas = append(repair.Replicas, path)
		}
	}
	if f.err != nil {
		return f.err
	}
	defer e.interruptible()()
	outcome, err := recover.Recover(e.ctx, paths, repair)
	return e.showOutcome(outcome, "REPAIRED", err)
}

// transactions gives the endings by producer, and those that name an offset too.
func (f *flags) transactions() (all map[int64]recover.Ending, at map[int64]map[int64]recover.Ending) {
	all, at = map[int64]recover.Ending{}, map[int64]map[int64]recover.Ending{}
	for _, pair := range f.StringSlice("transaction") {
		which, ending, found := strings.Cut(pair, "=")
		id, offset, placed := strings.Cut(which, "@")
		key, err := strconv.ParseInt(id, 10, 64)
		endings := all
		if placed && err == nil {
			if at[key] == nil {
				at[key] = map[int64]recover.Ending{}
			}
			endings = at[key]
			key, err = strconv.ParseInt(offset, 10, 64)
		}
		if _, twice := endings[key]; err != nil || !found || twice {
			f.fail("--transaction: %q is not ID=commit, ID=abort or ID=open, once for each producer id or ID@OFFSET", pair)
		}
		endings[key] = recover.Ending(ending)
	}
	return all, at
}

func (e *env) showOutcome(o *recover.Outcome, done string, err error) error {
	if o == nil || err != nil && !e.json && len(o.Actions)+len(o.Findings) == 0 {
		return err
	}
	show(e, o, func(r report.Report) { r.Outcome(o, done, err == nil) })
	return verdict(o.OK, err)
}
