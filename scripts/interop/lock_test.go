//go:build interop

package interop

import (
	"bytes"
	"io"
	"os/exec"
	"strings"
	"testing"

	"logtool/pkg/partition"
)

func TestBrokerCannotTakeADirectoryInUse(t *testing.T) {
	n := start(t, t.TempDir(), nil)
	m := n.create(t, "held", nil)
	check(t, n.Stop(t.Context()))
	lockedOut := func(holder string) {
		t.Helper()
		if err := n.Restart(t.Context()); err == nil || !strings.Contains(err.Error(), "Failed to acquire lock") {
			t.Fatalf("beside %s the broker should fail at the lock, but: %v", holder, err)
		}
	}

	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), binaryPath, "append", "--json", m.dir)
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	check(t, err)
	check(t, cmd.Start())
	feed := func() {
		t.Helper()
		records := sample(m.end, 20)
		_, err := io.Copy(stdin, toJSONLines(t, records))
		check(t, err)
		m.add(records)
	}
	feed()
	waitFor(t, "append to write", func() bool { return len(dumped(t, m.dir)) == len(m.records) })
	lockedOut("append")
	feed()
	check(t, stdin.Close())
	if err := cmd.Wait(); err != nil {
		t.Fatalf("append: %v\n%s", err, &stderr)
	}

	p, err := partition.Open(m.dir, partition.Config{})
	check(t, err)
	lockedOut("an open Partition")
	records := sample(m.end, 20)
	_, err = p.AppendBatch(t.Context(), records)
	check(t, err)
	m.add(records)
	check(t, p.Shutdown(t.Context()))

	check(t, n.Restart(t.Context()))
	n.serves(t, m)
	n.takesMore(t, m)
}
