//go:build interop

package interop

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/scripts/internal/broker"
)

func TestKcatOutputArrivesWhole(t *testing.T) {
	n := start(t, t.TempDir(), nil)
	source, target := n.create(t, "source", broker.Properties{}), n.create(t, "target", nil)
	source.send(t, n.producer(t, kgo.GzipCompression()), withLargeValue(sample(0, 200)))

	var stderr bytes.Buffer
	kcat := exec.CommandContext(bounded(t), "kcat", "-C", "-J", "-e", "-b", n.Addr(), "-t", source.topic, "-p", "0", "-o", "beginning")
	kcat.Stderr = &stderr
	pipe, err := kcat.StdoutPipe()
	check(t, err)
	check(t, kcat.Start())
	backup := filepath.Join(t.TempDir(), "backup-0")
	run(t, pipe, "append", "--json", backup).exits(t, 0)
	if err := kcat.Wait(); err != nil {
		t.Fatalf("kcat: %v\n%s", err, &stderr)
	}
	sameRecords(t, "appended records", dumped(t, backup), source.records)

	check(t, n.Stop(t.Context()))
	raw := logtool(t, "dump", "--format", "raw", backup)
	run(t, bytes.NewReader(raw), "append", "--format", "raw", target.dir).exits(t, 0)
	target.add(source.records)
	check(t, n.Restart(t.Context()))
	n.serves(t, target)
}
