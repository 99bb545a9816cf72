package cmd

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/time/rate"

	"logtool/cmd/internal/report"
	"logtool/cmd/internal/screen"
	"logtool/pkg/dump"
)

func replayCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "replay", ArgsUsage: "PATH... --bootstrap-server HOST:PORT", Usage: "produce records from files to a live cluster",
		Description: `Sends committed records in order, with their keys, headers, timestamps and
partitions. It creates no topic. Exit 0 means that the cluster acknowledged
them all. If it stops, the same command goes on and skips nothing.

  logtool replay orders-0 orders-1 --bootstrap-server kafka:9092 --dry-run
  logtool replay backup.tar.zst --bootstrap-server kafka:9093 \
    --command-config client.properties --rate 20MiB
  logtool replay orders-0 --bootstrap-server kafka:9092 --topic orders-retry \
    --from-time '2026-01-15 10:00' --key order-7`,
		Flags: withCommon(append([]cli.Flag{
			valueFlag("bootstrap-server", "a broker's `HOST:PORT`, or several with commas"),
			pathFlag("command-config", "TLS and SASL from this client.properties `FILE`"),
			valueFlag("topic", "send to `TOPIC`, not the source's own"),
			valueFlag("partition", "send to partition `N`, not the source's own"),
			valueFlag("rate", "at most `RATE` a second: records, or a size with its unit"),
			switchFlag("dry-run", "check and count, and send nothing"),
			switchFlag("read-uncommitted", "send aborted and open transactions too"),
			switchFlag("skip-damage", "go on behind damage in the source"),
			switchFlag("skip-rejected", "go on behind a record that the cluster rejects"),
			switchFlag("restart", "forget earlier replays into these partitions"),
			pathFlag("state-dir", "keep the place to resume from in `DIR` (~/.cache/logtool/replay)"),
			allFlag(),
		}, selectingFlags()...)...),
		Action: e.action(e.replay),
	}
}

func (e *env) replay(f *flags) error {
	paths := f.operands(1, -1)
	r := dump.Replaying{
		Select: f.selection(), ReadUncommitted: f.Bool("read-uncommitted"), CommandConfig: f.path("command-config"), Topic: f.path("topic"),
		DryRun: f.Bool("dry-run"), SkipDamage: f.Bool("skip-damage"), SkipRejected: f.Bool("skip-rejected"),
		StateDir: f.path("state-dir"), Restart: f.Bool("restart"), Progress: e.replayProgress(),
	}
	for broker := range strings.SplitSeq(f.String("bootstrap-server"), ",") {
		if _, address, found := strings.Cut(broker, "://"); found { // Kafka's tools take a listener's name too
			broker = address
		}
		r.Brokers = append(r.Brokers, strings.TrimSpace(broker))
	}
	if n := f.number("partition"); n != nil {
		if r.Partition = new(int32(*n)); *n > math.MaxInt32 {
			f.fail("--partition: %d does not fit 31 bits", *n)
		}
	}
	if strings.ContainsAny(f.String("rate"), "bB") {
		r.ByteRate = f.limit("rate")
	} else {
		r.RecordRate = f.positive("rate", f.number("rate"))
	}
	if f.err != nil {
		return f.err
	}
	defer e.interruptible()()
	result, err := dump.Replay(e.ctx, paths, r)
	if result == nil {
		return err
	}
	show(e, result, func(to report.Report) { to.Replayed(result, err != nil, r.Restart) })
	return verdict(result.OK && (result.Records+result.Earlier > 0 || !searches(r.Select)), err)
}

// replayProgress writes a line now and then, which suits a job's log as well as a terminal.
func (e *env) replayProgress() func(dump.ReplayedPartition) {
	sometimes := &rate.Sometimes{Interval: 10 * time.Second}
	sometimes.Do(func() {}) // the first time is always due
	return func(p dump.ReplayedPartition) {
		sometimes.Do(func() {
			e.say(screen.Escape(fmt.Sprintf("logtool: %s: sent %s, offsets %s", p.Path, screen.Count(p.Records, "record"), screen.Span(p.FirstOffset, p.LastOffset))))
		})
	}
}
