package cmd

import (
	"cmp"
	"slices"
	"time"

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
  logtool verify /var/lib/kafka --format prometheus
  ssh broker-1 cat /var/lib/kafka/orders-0/00000000000000000000.log |
    logtool verify -`,
		Flags: withCommon(append(checkingFlags(), switchFlag("strict", "exit 1 for warnings too"), shardFlag(),
			valueFlag("format", "print as `FORMAT`: text, json or prometheus"))...),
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
	format := f.String("format")
	if f.IsSet("format") && !slices.Contains([]string{"text", "json", "prometheus"}, format) {
		f.fail("--format: %q is not text, json or prometheus", format)
	} else if e.json && format != "" && format != "json" {
		f.fail("--json and --format %s do not go together", format)
	}
	if f.err != nil {
		return f.err
	}
	if e.json = e.json || format == "json"; format == "prometheus" {
		defer e.interruptible()() // a check that a timeout ends must say so
	}
	started := time.Now()
	var result *recover.Report
	if paths[0] == "-" {
		result, err = recover.VerifyStream(e.ctx, e.stdin, "-", options)
	} else {
		result, err = recover.VerifyShard(e.ctx, paths, shard, max(shards, 1), options)
	}
	if result != nil && f.Bool("strict") && slices.ContainsFunc(result.Findings, func(f recover.Finding) bool { return f.Severity == recover.Warning }) {
		result.OK = false
	}
	if format == "prometheus" {
		err = cmp.Or(err, e.ctx.Err()) // the same signal may have cut a stream short
		e.endProgress()
		_, _ = e.stdout.Write(report.Check{ // e.stdout keeps a failure
			Path: paths[0], Depth: cmp.Or(options.Depth, recover.Full), Shard: shard, Shards: max(shards, 1),
			Started: started, Ended: time.Now(), Result: result, Complete: err == nil,
		}.Prometheus())
	} else if result != nil {
		show(e, result, func(r report.Report) { r.Verify(result, err == nil) })
	}
	return verdict(result != nil && result.OK, err)
}
