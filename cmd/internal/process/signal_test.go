//go:build linux || darwin

package process

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// bytesUnder is the size of a tree that a process may be changing.
func bytesUnder(dir string) (total int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, _ error) error { // a file that has gone counts nothing
		if info != nil && info.Mode().IsRegular() {
			total += info.Size()
		}
		return nil
	})
	return total
}

func rounds() int {
	if long {
		return 25
	}
	return 3
}

func TestKilledAppendLeavesAPrefixThatTheNextRunExtends(t *testing.T) {
	t.Parallel()
	for round := range rounds() {
		dir := filled(t, 100)
		p := logtool(t, "append", dir, "--segment-bytes", "300KiB").reading(&numbered{next: 100})
		must(t, p.Start())
		eventually(t, "the log to grow", func() bool { return bytesUnder(dir) > int64(20_000+round*350_000) })
		must(t, p.Process.Kill())
		p.expect(-1)

		repaired := copyOf(t, dir)
		logtool(t, "recover", repaired).expect(0)
		kept := prefixLength(t, repaired)
		logtool(t, "append", dir).reading(io.LimitReader(&numbered{next: kept}, 10*lineBytes)).expect(0)
		if got := prefixLength(t, dir); kept < 100 || got != kept+10 {
			t.Fatalf("recover kept %d records, and 10 more made %d", kept, got)
		}
	}
}

func TestSignalledAppendKeepsWhatItReports(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(fmt.Sprint(signal, " on an idle pipe"), func(t *testing.T) {
			dir := newPartition(t)
			p := logtool(t, "append", dir)
			pipe, err := p.StdinPipe()
			must(t, err)
			must(t, p.Start())
			input := lines(21)
			_, err = pipe.Write(input[:20*lineBytes+7])
			must(t, err)
			eventually(t, "a slow pipe to be written through", func() bool { return bytesUnder(dir) > 20*lineBytes })
			must(t, p.Process.Signal(signal))
			p.expect(0, "line 21 had not ended")
			if got := prefixLength(t, dir); got != 20 {
				t.Errorf("%d records, want 20", got)
			}
		})
	}
	t.Run("on a busy pipe", func(t *testing.T) {
		dir := newPartition(t)
		p := logtool(t, "append", dir, "--format", "value", "--json", "--compression", "zstd").reading(new(numbered))
		must(t, p.Start())
		eventually(t, "the log to grow", func() bool { return bytesUnder(dir) > 4000 })
		must(t, p.Process.Signal(syscall.SIGINT))
		var result struct{ Records int }
		code := p.wait() // 0 if the pipe happened to be idle
		must(t, json.Unmarshal(p.stdout.Bytes(), &result))
		if got := prefixLength(t, dir); code != 0 && code != 2 || got != result.Records {
			t.Errorf("exit %d and %d records reported; the log has %d", code, result.Records, got)
		}
	})
}

func TestStoppedSalvageIsFinishedByTheNextRunAndUndone(t *testing.T) {
	t.Parallel()
	model := damaged(t, 12_000)
	finished := copyOf(t, model)
	logtool(t, "recover", "--salvage", finished).expect(0)
	original, repaired, logs := digest(t, model), digest(t, finished), glob(t, model, "*.log")
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT, syscall.SIGTERM} {
		midway := 0
		for round := range rounds() {
			dir := copyOf(t, model)
			// Even rounds stop it as it stages its files, odd ones as it swaps them in.
			watched := filepath.Join(dir, filepath.Base(logs[round/2%(len(logs)-1)]))
			before, state := read(t, watched), filepath.Join(dir, ".logtool")
			staged := bytesUnder(state) + int64(round)*60_000
			p := logtool(t, "recover", "--salvage", dir)
			must(t, p.Start())
			eventually(t, "the repair to get there", func() bool {
				now, err := os.ReadFile(watched)
				return err != nil || !bytes.Equal(now, before) || round%2 == 0 && bytesUnder(state) > staged
			})
			must(t, p.Process.Signal(signal))
			if p.wait() != 0 {
				midway++
			}
			logtool(t, "recover", "--salvage", dir).expect(0)
			repaired.check(t, dir)
			logtool(t, "undo", dir).expect(0)
			original.check(t, dir)
		}
		t.Logf("%v stopped %d of %d runs midway", signal, midway, rounds())
	}
}
