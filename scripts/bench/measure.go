//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// job is a command to time. Its output goes to /dev/null.
type job struct {
	command func() *exec.Cmd
	stdin   string
	before  func() error // not timed
	runs    int          // 0 for the default
}

type timing struct {
	wall, cpu time.Duration // the medians of the runs
	rss       int64         // the largest of any run, in KiB
}

const defaultRuns = 7

// timed is the program that starts and measures every job, built from ./timed.
var timed string

func program(name string, args ...string) job {
	return job{command: func() *exec.Cmd { return exec.Command(name, args...) }}
}

func (j job) after(before func() error) job {
	j.before = before
	return j
}

// run runs the job once. Exit code 1 is an answer, not a failure.
func (j job) run(stdout io.Writer) (timing, error) {
	if j.before != nil {
		if err := j.before(); err != nil {
			return timing{}, err
		}
	}
	cost, report, err := os.Pipe()
	if err != nil {
		return timing{}, err
	}
	defer cost.Close()
	defer report.Close()
	var stderr bytes.Buffer
	c := j.command()
	c.Path, c.Args = timed, slices.Concat([]string{timed, c.Path}, c.Args[1:])
	c.Stdout, c.Stderr, c.ExtraFiles = stdout, &stderr, []*os.File{report}
	if j.stdin != "" {
		f, err := os.Open(j.stdin)
		if err != nil {
			return timing{}, err
		}
		defer f.Close()
		c.Stdin = f
	}
	if err := c.Run(); err != nil && (c.ProcessState.ExitCode() != 1 || stderr.Len() > 0) {
		return timing{}, fmt.Errorf("%v: %w: %s", c.Args[1:], err, stderr.Bytes())
	}
	var t timing
	_, err = fmt.Fscanln(cost, &t.wall, &t.cpu, &t.rss)
	return t, err
}

// race times jobs in turns, so that they meet the same machine.
func race(jobs ...job) ([]timing, error) {
	results := make([]timing, len(jobs))
	walls, cpus := make([][]time.Duration, len(jobs)), make([][]time.Duration, len(jobs))
	for round := range defaultRuns {
		for i, j := range jobs {
			if j.runs > 0 && round >= j.runs {
				continue
			}
			t, err := j.run(nil)
			if err != nil {
				return nil, err
			}
			walls[i], cpus[i] = append(walls[i], t.wall), append(cpus[i], t.cpu)
			results[i] = timing{median(walls[i]), median(cpus[i]), max(t.rss, results[i].rss)}
		}
	}
	return results, nil
}

// median is the middle one of an odd number of times.
func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// output is enough of what a job printed to tell whether it is right.
type output struct {
	crc   uint32
	lines int64
	head  []byte
}

func (o *output) Write(p []byte) (int, error) {
	o.crc, o.lines = crc32.Update(o.crc, crc32.IEEETable, p), o.lines+int64(bytes.Count(p, []byte("\n")))
	o.head = append(o.head, p[:min(len(p), 4096-len(o.head))]...)
	return len(p), nil
}

func (j job) output() (*output, error) {
	o := new(output)
	_, err := j.run(o)
	return o, err
}

// prints fails unless the job's output holds each of the texts.
func (j job) prints(texts ...string) error {
	o, err := j.output()
	for _, text := range texts {
		if err == nil && !bytes.Contains(o.head, []byte(text)) {
			err = fmt.Errorf("%v printed %s, without %s", j.command().Args, o.head, text)
		}
	}
	return err
}

// evict drops a file from the page cache.
func evict(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED), f.Close())
}
