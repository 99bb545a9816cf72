//go:build linux

// Bench makes its data, times logtool beside its peers, checks the outputs and
// prints tables. scripts/bench.sh runs it.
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

// table is one of docs/performance.md, with the heading that it stands under there.
type table struct {
	heading, columns string
	parts            []part
}

// quick stands for the parts that tell the most in a few minutes.
var quick = []string{"verify", "small", "decode", "diff", "zstd", "lookup", "append"}

func (b *bench) tables() []table {
	var byCodec []part
	for _, codec := range codecs {
		byCodec = append(byCodec, part{codec.String(), func() error { return b.codec(codec) }})
	}
	return []table{
		{"Commands", besideColumns, []part{
			{"verify", b.verify}, {"cold", b.cold}, {"small", b.small}, {"recover", b.recover}, {"stat", b.stat}, {"decode", b.decode},
			{"diff", b.diff}, {"lookup", b.lookup}, {"append", b.append},
		}},
		{"Codecs", codecColumns, byCodec},
		{"Other sources", besideColumns, []part{{"remote", b.remote}, {"carve", b.carve}, {"pipe", b.pipe}}},
		{"Repairs that copy or cut", besideColumns, []part{{"output", b.output}, {"adopt", b.adopt}, {"truncate", b.truncate}, {"metadata", b.metadata}}},
		{"Getting records back, and removing them", besideColumns, []part{
			{"replay", b.replay}, {"parquet", b.parquet}, {"avro", b.avro}, {"groups", b.groups}, {"compact", b.compact},
		}},
		{"Ten times the work", besideColumns, []part{{"scale", b.scale}}},
		{"Ten times the work", tenthColumns("200,000 open transactions"), []part{{"transactions", b.transactions}}},
		{"Ten times the work", tenthColumns("20,000 torn partitions"), []part{{"torn", b.torn}}},
		{"The library", libraryColumns, []part{{"library", library}}},
		{"Beside another build", besideColumns, []part{{"before", b.before}}},
	}
}

func main() {
	log.SetFlags(0)
	b := &bench{made: map[string]made{}}
	var names, chosen []string
	for _, t := range b.tables() {
		for _, p := range t.parts {
			names = append(names, p.name)
		}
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
	if chosen == nil {
		chosen = slices.DeleteFunc(names, func(name string) bool { return name == "before" && os.Getenv("LOGTOOL_BEFORE") == "" })
	}
	failed, heading := false, ""
	for _, t := range b.tables() {
		parts := slices.DeleteFunc(t.parts, func(p part) bool { return !slices.Contains(chosen, p.name) })
		if len(parts) == 0 {
			continue
		}
		if t.heading != heading {
			heading = t.heading
			fmt.Printf("## %s\n\n", heading)
		}
		fmt.Println(t.columns)
		for _, p := range parts {
			if err := p.run(); err != nil { // the other parts are still worth their time
				failed = true
				log.Printf("%s: %v", p.name, err)
			}
		}
		fmt.Println()
	}
	if failed {
		os.Exit(1)
	}
}

func (b *bench) logtool(args ...string) job {
	return program(filepath.Join(b.work, "logtool"), args...)
}

func kafkaTool(args ...string) (job, error) {
	kafka, err := broker.Install(context.Background(), broker.Current)
	return job{runs: 3, command: func() *exec.Cmd { return kafka.DumpLog(context.Background(), args...) }}, err
}
