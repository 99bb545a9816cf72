//go:build linux || darwin

package process

import (
	"os"
	"path/filepath"
	"testing"
)

func printers(t *testing.T) [][]string {
	dir := filled(t, 3000)
	return [][]string{
		{"dump", dir}, {"dump", "--json", dir}, {"dump", "--format", "raw", dir}, {"dump", "--batches", dir}, {"dump", "--follow", dir},
		{"verify", dir}, {"verify", "--json", dir}, {"stat", dir}, {"lookup-ts", dir, "max"}, {"diff", dir, dir}, {"recover", dir}, {"append", dir},
		{"kafka-dump-log", "--files", filepath.Join(dir, firstLog)}, {"completion", "bash"}, {"--help"}, {"--version"},
	}
}

func TestClosedPipeEndsTheRunQuietly(t *testing.T) {
	t.Parallel()
	r, w, err := os.Pipe()
	must(t, err)
	defer w.Close()
	must(t, r.Close())
	for _, args := range printers(t) {
		p := logtool(t, args...)
		p.Stdout = w
		if code := p.wait(); code != 0 || p.stderr.Len() > 0 {
			t.Errorf("%v: exit %d: %s", args, code, &p.stderr)
		}
	}
}

func TestFullOutputIsExit2(t *testing.T) {
	t.Parallel()
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer full.Close()
	for _, args := range printers(t) {
		p := logtool(t, args...)
		p.Stdout = full
		p.expect(2, "no space left")
	}
}
