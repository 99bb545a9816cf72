package cmd

import (
	"slices"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/report"
	"logtool/pkg/recover"
)

func verifyCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "verify", ArgsUsage: "PATH...", Usage: "say what is wrong, and what to run",
		Description: `Checks framing, checksums, offsets, and every index and checkpoint against
the log. It changes nothing, and works beside a running broker.
Given several nodes, it also says what a start of the cluster would lose.

  logtool verify /var/lib/kafka --quick    # why does it not start?
  logtool verify /var/lib/kafka/orders-0 --deep
  logtool verify /var/lib/kafka --json --rate 50MiB
  ssh broker-1 cat /var/lib/kafka/orders-0/00000000000000000000.log |
    logtool verify -`,
		Flags:  withCommon(append(checkingFlags(), switchFlag("strict", "exit 1 for warnings too"), shardFlag())...),
		Action: e.action(e.verify),
	}
}

func (e *env) verify(f *flags) (err error) {
	paths, options := f.operands(1, -1), f.checking()
	if slices.Contains(paths, "-") && len(paths) > 1 {
		f.fail("- reads one segment from standard input, and goes with no other path")
	}
	shard, shards := f.shard()
	if paths[0] == "-" && shards > 0 {
		f.fail("--shard goes by a partition's name, which a stream does not have")
	}
	if f.err != nil {
		return f.err
	}
	var result *recover.Report
	if paths[0] == "-" {
		result, err = recover.VerifyStream(e.ctx, e.stdin, "-", options)
	} else {
		result, err = recover.VerifyShard(e.ctx, paths, shard, max(shards, 1), options)
	}
	if result == nil {
		return err
	}
	if f.Bool("strict") && slices.ContainsFunc(result.Findings, func(f recover.Finding) bool { return f.Severity == recover.Warning }) {
		result.OK = false
	}
	show(e, result, func(r report.Report) { r.Verify(result, err == nil) })
	return verdict(result.OK, err)
}
