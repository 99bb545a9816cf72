//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"logtool/scripts/internal/broker"
)

const replayedBytes = 512 << 20

// replay fills a topic of a broker on this machine, beside Kafka's own producer as it
// comes and with batches as large as ours. That draws its values from the log's first.
func (b *bench) replay() (err error) {
	ctx, payloads := context.Background(), filepath.Join(b.work, "payloads")
	m, err1 := b.partition("replayed-0", shape{segments: 1, perBatch: 60, bytes: replayedBytes})
	values, err2 := b.logtool("dump", m.dir, "--format", "value", "-n", "10000").command().Output()
	kafka, err3 := broker.Install(ctx, broker.Current)
	if err := errors.Join(err1, err2, err3, os.WriteFile(payloads, values, 0o644)); err != nil {
		return err
	}
	node, err := kafka.Start(ctx, broker.Config{
		LogDir: filepath.Join(b.work, "replay-broker"), JVMFlags: []string{"-Xmx1g"}, Properties: broker.Properties{"log.segment.delete.delay.ms": "0"},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close(), os.RemoveAll(node.LogDir())) }()
	client, err := node.Client()
	if err != nil {
		return err
	}
	defer client.Close()

	// Each run gets a new topic, once the last is seen to hold every record.
	topic, runs := "", 0
	filled := func() error {
		if topic == "" {
			return nil
		}
		end, err := client.ListOffsets(ctx, topic, 0, broker.Latest, broker.ReadUncommitted)
		if err != nil || end.Offset != m.records {
			return errors.Join(fmt.Errorf("%s got %d of %d records", topic, end.Offset, m.records), err)
		}
		_, err = client.Admin().DeleteTopic(ctx, topic)
		return err
	}
	renew := func() error {
		err := filled()
		topic, runs = fmt.Sprint("run", runs), runs+1
		return errors.Join(err, client.CreateTopic(ctx, topic, 1, nil), exec.Command("sync").Run())
	}
	ours := job{runs: 3, before: renew, command: func() *exec.Cmd {
		return b.logtool("replay", m.dir, "--bootstrap-server", node.Addr(), "--topic", topic, "--state-dir", filepath.Join(b.work, "replay-state")).command()
	}}
	theirs := func(settings ...string) job {
		return job{runs: 3, before: renew, command: func() *exec.Cmd {
			return kafka.ProducerPerfTest(ctx, append([]string{
				"--bootstrap-server", node.Addr(), "--topic", topic, "--num-records", fmt.Sprint(m.records), "--throughput", "-1",
				"--payload-file", payloads, "--command-property", "acks=all",
			}, settings...)...)
		}}
	}
	t, err := race(ours, theirs(), theirs("batch.size=1000000", "linger.ms=20"))
	if err != nil {
		return err
	}
	printRow(fmt.Sprintf("`replay`, %d MiB", replayedBytes>>20), t[0], "`kafka-producer-perf-test`, `acks=all`", t[1].wall)
	printRow("the same", t[0], "that with batches of 1 MB", t[2].wall)
	return filled()
}
