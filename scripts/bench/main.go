//go:build linux

// Bench makes its data, times logtool beside its peers, checks the outputs and
// prints a table. scripts/bench.sh runs it.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"logtool/scripts/internal/broker"
)

type bench struct {
	work string // holds the logtool binary, and gets the data
	made map[string]made
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: bench WORK_DIR [verify|cold|small|recover|decode|lookup|append|codecs|scale|torn|transactions|pipe|remote|carve|compact|groups|replay|parquet|avro|before]...")
	}
	b := &bench{work: os.Args[1], made: map[string]made{}}
	fmt.Println("| Work | logtool | Cores | Memory | Beside | Its time | Ratio |\n|---|--:|--:|--:|---|--:|--:|")
	for _, part := range []struct {
		name string
		run  func() error
	}{
		{"verify", b.verify}, {"cold", b.cold}, {"small", b.small}, {"recover", b.recover}, {"decode", b.decode},
		{"lookup", b.lookup}, {"append", b.append}, {"codecs", b.codecs}, {"scale", b.scale}, {"torn", b.torn},
		{"transactions", b.transactions}, {"pipe", b.pipe}, {"remote", b.remote}, {"carve", b.carve},
		{"compact", b.compact}, {"groups", b.groups}, {"replay", b.replay}, {"parquet", b.parquet}, {"avro", b.avro}, {"before", b.before},
	} {
		if len(os.Args) == 2 || slices.Contains(os.Args[2:], part.name) {
			if err := part.run(); err != nil {
				log.Fatal(err)
			}
		}
	}
}

func (b *bench) logtool(args ...string) job {
	return program(filepath.Join(b.work, "logtool"), args...)
}

func kafkaTool(args ...string) (job, error) {
	kafka, err := broker.Install(context.Background(), broker.Current)
	return job{runs: 2, command: func() *exec.Cmd { return kafka.DumpLog(context.Background(), args...) }}, err
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f s", d.Seconds()) }

func printRow(work string, ours timing, beside string, theirs time.Duration) {
	ratio := fmt.Sprintf("%.2f× its time", ours.wall.Seconds()/theirs.Seconds())
	if theirs > 3*ours.wall {
		ratio = fmt.Sprintf("%.0f× as fast", theirs.Seconds()/ours.wall.Seconds())
	}
	fmt.Printf("| %s | %s | %.1f | %d MiB | %s | %s | %s |\n", work, seconds(ours.wall), ours.cpu.Seconds()/ours.wall.Seconds(), ours.rss>>10, beside, seconds(theirs), ratio)
}

// compare races two jobs and prints their row.
func compare(work string, ours job, beside string, theirs job) error {
	t, err := race(ours, theirs)
	if err == nil {
		printRow(work, t[0], beside, t[1].wall)
	}
	return err
}
