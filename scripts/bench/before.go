//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// before times each command in turns with the build that LOGTOOL_BEFORE names.
func (b *bench) before() error {
	other := os.Getenv("LOGTOOL_BEFORE")
	if other == "" {
		return errors.New("LOGTOOL_BEFORE names no other build")
	}
	whole, err1 := b.partition("large-0", large)
	small, err2 := b.partition("small-0", shape{segments: 1, perBatch: 1, bytes: 1 << 30})
	many, err3 := b.partition("segments-1000", shape{segments: 1000, perBatch: 60, bytes: 256 << 10})
	each, err4 := b.partition("each-0", shape{segments: 2, perBatch: 60, bytes: 64 << 10})
	replica, err5 := b.replica()
	lines, appended := filepath.Join(b.work, "lines"), filepath.Join(b.work, "appended-0")
	if err := errors.Join(err1, err2, err3, err4, err5, writeLines(lines, 2_000_000)); err != nil {
		return err
	}
	broker, err := b.logDir("before-broker", 4000, each)
	type row struct {
		work    string
		args    []string
		prepare func() error
	}
	rows := []row{
		{"`verify`, 1 GiB", []string{"verify", whole.dir}, nil},
		{"`verify`, cold cache", []string{"verify", whole.dir}, func() error { return evict(whole.log) }},
		{"`verify`, one record a batch", []string{"verify", small.dir}, nil},
		{"`verify`, 4,000 partitions", []string{"verify", broker}, nil},
		{"`recover`, all indexes missing", []string{"recover", whole.dir}, whole.dropIndexes},
		{"`verify --deep`", []string{"verify", "--deep", whole.dir}, nil},
		{"`dump --json`", []string{"dump", "--json", whole.dir}, nil},
		{"`kafka-dump-log`", []string{"kafka-dump-log", "--files", whole.log, "--print-data-log"}, nil},
		{"`dump --grep`", []string{"dump", whole.dir, "--grep", "no such (order|cart) [0-9]+"}, nil},
		{"`diff`", []string{"diff", whole.dir, replica.dir}, nil},
		{"`lookup-ts`, 1,000 segments", []string{"lookup-ts", many.dir, fmt.Sprint(firstTime + many.records - 500)}, nil},
		{"`append`", []string{"append", appended}, func() error { return errors.Join(os.RemoveAll(appended), exec.Command("sync").Run()) }},
	}
	for _, codec := range codecs {
		m, makeErr := b.partition(codec.String()+"-0", shape{segments: 1, perBatch: 60, bytes: 256 << 20, codec: codec})
		rows, err = append(rows, row{"`verify --deep`, " + codec.String(), []string{"verify", "--deep", m.dir}, nil}, row{"`dump --json`, " + codec.String(), []string{"dump", "--json", m.dir}, nil}), errors.Join(err, makeErr)
	}
	for _, r := range rows {
		ours, theirs := b.logtool(r.args...).after(r.prepare), program(other, r.args...).after(r.prepare)
		if ours.stdin, theirs.stdin = lines, lines; err == nil {
			err = compare(r.work, ours, "the other build", theirs)
		}
	}
	return err
}

// pipe fills a partition's one batch up to 1 GiB from a stream.
func (b *bench) pipe() error {
	whole, err := b.partition("large-0", large)
	if err != nil {
		return err
	}
	dir := filepath.Join(b.work, "filled", "large-0")
	ours := b.logtool("recover", dir, "--from-replica", "-").after(func() error {
		return errors.Join(os.RemoveAll(dir), exec.Command("sh", "-c", `"$0" dump "$1" --format raw --to 60 | "$0" append "$2" --format raw --keep-offsets`, filepath.Join(b.work, "logtool"), whole.dir, dir).Run())
	})
	ours.stdin, ours.runs = whole.log, 3
	if err := compare("`recover --from-replica -`, 1 GiB", ours, "`cat`", program("cat", whole.log)); err != nil {
		return err
	}
	_, err = b.verified(made{dir: dir, records: whole.records})
	return errors.Join(err, os.RemoveAll(dir))
}
