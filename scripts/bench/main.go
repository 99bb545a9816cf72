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
	"strings"
	"time"

	"logtool/scripts/internal/broker"
)

type bench struct {
	work string // holds the programs logtool and timed, and gets the data
	made map[string]made
}

// part is some rows that share their data.
type part struct {
	name string
	run  func() error
}

// quick stands for the parts that tell the most in a few minutes.
var quick = []string{"verify", "small", "decode", "diff", "zstd", "lookup", "append"}

func (b *bench) parts() []part {
	parts := []part{
		{"verify", b.verify}, {"cold", b.cold}, {"small", b.small}, {"recover", b.recover}, {"decode", b.decode},
		{"diff", b.diff}, {"lookup", b.lookup}, {"append", b.append},
	}
	for _, codec := range codecs {
		parts = append(parts, part{codec.String(), func() error { return b.codec(codec) }})
	}
	return append(parts, []part{
		{"scale", b.scale}, {"torn", b.torn}, {"transactions", b.transactions}, {"pipe", b.pipe}, {"remote", b.remote}, {"carve", b.carve},
		{"compact", b.compact}, {"groups", b.groups}, {"replay", b.replay}, {"parquet", b.parquet}, {"avro", b.avro}, {"before", b.before},
	}...)
}

func main() {
	log.SetFlags(0)
	b := &bench{made: map[string]made{}}
	var names, chosen []string
	for _, p := range b.parts() {
		names = append(names, p.name)
	}
	usage := "usage: bench WORK_DIR [quick|" + strings.Join(names, "|") + "]..."
	if len(os.Args) < 2 {
		log.Fatal(usage)
	}
	for _, name := range os.Args[2:] {
		switch {
		case name == "quick":
			chosen = append(chosen, quick...)
		case slices.Contains(names, name):
			chosen = append(chosen, name)
		default:
			log.Fatalf("no part is named %q\n%s", name, usage)
		}
	}
	b.work, timed = os.Args[1], filepath.Join(os.Args[1], "timed")
	fmt.Println("| Work | logtool | Cores | Memory | Beside | Its time | Ratio |\n|---|--:|--:|--:|---|--:|--:|")
	for _, p := range b.parts() {
		if chosen == nil || slices.Contains(chosen, p.name) {
			if err := p.run(); err != nil {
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
	return job{runs: 3, command: func() *exec.Cmd { return kafka.DumpLog(context.Background(), args...) }}, err
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f s", d.Seconds()) }

func printRow(work string, ours timing, beside string, theirs time.Duration) {
	ratio := fmt.Sprintf("%.2f× its time", ours.wall.Seconds()/theirs.Seconds())
	if theirs > 3*ours.wall {
		ratio = fmt.Sprintf("%.1f× as fast", theirs.Seconds()/ours.wall.Seconds())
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
