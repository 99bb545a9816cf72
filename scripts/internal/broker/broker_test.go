//go:build interop

package broker_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/scripts/internal/broker"
)

const testdata = "../../../testdata"

func TestServesCopyOfClean(t *testing.T) {
	b := start(t, broker.Current, copyOf(t, "clean"))
	client := connect(t, b)
	for _, topic := range []string{"orders", "zstd", "compacted", "trimmed", "empty", "txn"} {
		if got, want := count(t, client, topic, broker.ReadUncommitted), expected(t, topic+"-0"); got != want {
			t.Errorf("%s has %d records, want %d", topic, got, want)
		}
	}
	if got, want := count(t, client, "txn", broker.ReadCommitted), expected(t, "txn-0.committed"); got != want {
		t.Errorf("txn has %d committed records, want %d", got, want)
	}
	// Creating a topic goes through the controller, whose port has changed.
	check(t, client.CreateTopic(t.Context(), "fresh", 1, nil))

	log, err := b.Log()
	check(t, err)
	if strings.Contains(log, "could not be established") {
		t.Errorf("the broker dialled an address of the fixture's:\n%s", log)
	}
}

func TestServesCopyOfKilled(t *testing.T) {
	client := connect(t, start(t, broker.Current, copyOf(t, "killed")))
	before := count(t, client, "orders", broker.ReadUncommitted)
	check(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders"}).FirstErr())
	if after := count(t, client, "orders", broker.ReadUncommitted); before == 0 || after != before+1 {
		t.Errorf("one more record took orders from %d to %d", before, after)
	}
}

func TestLegacyRestartsAfterKill(t *testing.T) {
	b := start(t, broker.Legacy, t.TempDir())
	client := connect(t, b)
	check(t, client.CreateTopic(t.Context(), "events", 1, nil))
	check(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "events"}).FirstErr())
	check(t, b.Kill())
	check(t, b.Restart(t.Context()))
	if got := count(t, connect(t, b), "events", broker.ReadUncommitted); got != 1 {
		t.Errorf("%d records survived, want 1", got)
	}
}

func TestFailedStartQuotesTheLog(t *testing.T) {
	dir := copyOf(t, "clean")
	check(t, os.Mkdir(filepath.Join(dir, "lost+found"), 0o755))
	kafka, err := broker.Install(t.Context(), broker.Current)
	check(t, err)
	b, err := kafka.Start(t.Context(), broker.Config{LogDir: dir})
	if err == nil {
		check(t, b.Close())
		t.Fatal("the broker started")
	}
	if !strings.Contains(err.Error(), "lost+found") {
		t.Errorf("the error does not name the cause: %v", err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func copyOf(t *testing.T, fixture string) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join(testdata, fixture))))
	return dir
}

func start(t *testing.T, version broker.Version, dir string) *broker.Broker {
	t.Helper()
	kafka, err := broker.Install(t.Context(), version)
	check(t, err)
	b, err := kafka.Start(t.Context(), broker.Config{LogDir: dir})
	check(t, err)
	t.Cleanup(func() { check(t, b.Close()) })
	return b
}

func connect(t *testing.T, b *broker.Broker) *broker.Client {
	t.Helper()
	client, err := b.Client()
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

func count(t *testing.T, client *broker.Client, topic string, isolation broker.Isolation) int {
	t.Helper()
	records, err := client.Consume(t.Context(), topic, 0, isolation)
	check(t, err)
	return len(records)
}

// expected counts the records that were recorded under a name in expected/clean.
func expected(t *testing.T, name string) int {
	t.Helper()
	packed, err := os.ReadFile(filepath.Join(testdata, "expected", "clean", name+".jsonl.gz"))
	check(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	lines, err := io.ReadAll(reader)
	check(t, err)
	return bytes.Count(lines, []byte("\n"))
}
