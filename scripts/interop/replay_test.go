//go:build interop

package interop

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"logtool/pkg/segment/batch"
	"logtool/scripts/internal/broker"
)

// replayTarget is a broker that logtool replays to.
type replayTarget struct {
	*node
	state             string
	keys              string // the directory of the stores
	saslAddr, sslAddr string
}

func TestReplay(t *testing.T) {
	c := startReplayTarget(t)
	t.Run("what brokers wrote", c.testFixtures)
	t.Run("checks", c.testChecks)
	t.Run("rejected", c.testRejected)
	t.Run("timestamps", c.testTimestamps)
	t.Run("logins", c.testLogins)
	t.Run("killed", c.testKilled)
	t.Run("broker killed", c.testBrokerKilled)
}

func (c *replayTarget) args(args ...string) []string {
	if !slices.Contains(args, "--bootstrap-server") {
		args = append(args, "--bootstrap-server", c.Addr())
	}
	return append([]string{"replay", "--state-dir", c.state}, args...)
}

// replay fails the test unless the run has that status, and says all of the texts.
func (c *replayTarget) replay(t *testing.T, status int, args []string, texts ...string) string {
	t.Helper()
	r := run(t, nil, c.args(args...)...)
	said := string(r.exits(t, status)) + string(r.stderr)
	for _, text := range texts {
		if !strings.Contains(said, text) {
			t.Fatalf("replay %v does not say %q:\n%s", args, text, said)
		}
	}
	return said
}

func (c *replayTarget) served(t *testing.T, topic string, partition int32) []record {
	t.Helper()
	return c.consume(t, newModel("", topic, partition), broker.ReadCommitted)
}

func renumbered(records []record) []record {
	records = slices.Clone(records)
	for i := range records {
		records[i].Offset = int64(i)
	}
	return records
}

// replaySource writes a partition of batches of ten.
func replaySource(t *testing.T, topic string, records []record) string {
	t.Helper()
	var log []byte
	for some := range slices.Chunk(records, 10) {
		b := batch.New(some[0].Offset, batch.None, some...)
		var err error
		log, err = b.Encode(log)
		check(t, err)
	}
	dir := filepath.Join(t.TempDir(), topic+"-0")
	run(t, bytes.NewReader(log), "append", "--format", "raw", dir).exits(t, 0)
	return dir
}

// The broker must serve what the brokers that wrote the directories did.
func (c *replayTarget) testFixtures(t *testing.T) {
	for _, fixture := range []string{"clean", "legacy"} {
		dirs := glob(t, filepath.Join(testdata, fixture), "[^_]*-[0-9]")
		for _, dir := range glob(t, filepath.Join(testdata, fixture), "[^_]*-0") {
			check(t, c.client.CreateTopic(bounded(t), strings.TrimSuffix(filepath.Base(dir), "-0"), 2, nil))
		}
		c.replay(t, 0, []string{filepath.Join(testdata, fixture), "--dry-run"}, "would send")
		c.replay(t, 0, []string{filepath.Join(testdata, fixture), copyOf(t, filepath.Join(testdata, fixture))}, "REPLAYED")
		c.replay(t, 0, []string{filepath.Join(testdata, fixture)}, "all was sent before")
		for _, dir := range dirs {
			name := filepath.Base(dir)
			expected := filepath.Join(testdata, "expected", fixture, cmp.Or(map[string]string{"txn-0": "txn-0.committed"}[name], name)+".jsonl.gz")
			lines, err := exec.CommandContext(bounded(t), "gzip", "-dc", expected).Output()
			check(t, err)
			sameRecords(t, name, c.served(t, name[:len(name)-2], int32(name[len(name)-1]-'0')), renumbered(fromJSONLines(t, lines)))
		}
	}
	for _, codec := range codecs {
		if codec != batch.None {
			checkCodec(t, newModel(c.LogDir(), codec.String(), 0), codec)
		}
	}
}

func (c *replayTarget) testChecks(t *testing.T) {
	orders := []string{filepath.Join(testdata, "clean", "orders-0"), filepath.Join(testdata, "clean", "orders-1")}
	m := c.create(t, "narrow", broker.Properties{})
	c.replay(t, 2, append(orders, "--topic", "narrow"), "too few partitions")
	sameRecords(t, "records after a failed check", c.served(t, m.topic, 0), nil)

	c.replay(t, 2, append(orders, "--topic", "absent"), "no topic absent", "--partitions 2")
	c.create(t, "absent", broker.Properties{}) // which fails if the broker has made it
}

func (c *replayTarget) testRejected(t *testing.T) {
	for name, test := range map[string]struct {
		config broker.Properties
		spoil  func(*record)
		cause  string
	}{
		"large":   {broker.Properties{"max.message.bytes": "20000"}, func(r *record) { r.Value = make([]byte, 20000) }, "max.message.bytes is 20000"},
		"keyless": {broker.Properties{"cleanup.policy": "compact"}, func(r *record) { r.Key = nil }, "without key"},
		"future":  {broker.Properties{"message.timestamp.after.max.ms": "1000"}, func(r *record) { r.Timestamp *= 1000 }, "INVALID_TIMESTAMP"},
	} {
		records := sample(0, 3000)
		for i := range records {
			records[i].Key = fmt.Append(nil, i)
		}
		test.spoil(&records[1234])
		c.create(t, name, test.config)
		args := []string{replaySource(t, name, records)}
		for range 2 {
			c.replay(t, 2, args, "offset 1234 is rejected", test.cause)
			sameRecords(t, "records up to the "+name+" one", c.served(t, name, 0), records[:1234])
		}
		if name == "large" {
			check(t, c.client.SetTopicConfig(bounded(t), name, "max.message.bytes", "30000"))
			waitFor(t, "the new limit", func() bool { return run(t, nil, c.args(args...)...).status == 0 })
		} else {
			c.replay(t, 1, append(args, "--skip-rejected"), "offset 1234 is rejected")
			c.replay(t, 1, args, "skipped 1 record")
			records = renumbered(slices.Delete(records, 1234, 1235))
		}
		sameRecords(t, "records around the "+name+" one", c.served(t, name, 0), records)
	}
}

func (c *replayTarget) testTimestamps(t *testing.T) {
	records := sample(0, 20)
	records[3].Timestamp, records[4].Timestamp = 0, -1
	source := replaySource(t, "times", records)
	c.create(t, "times", broker.Properties{})
	if said := c.replay(t, 0, []string{source}); strings.Contains(said, "warning") {
		t.Error(said)
	}
	sameRecords(t, "records", c.served(t, "times", 0), records)

	c.create(t, "stamped", broker.Properties{"message.timestamp.type": "LogAppendTime"})
	c.replay(t, 0, []string{source, "--topic", "stamped", "--bootstrap-server", "PLAINTEXT://" + c.Addr() + ", " + c.Addr()}, "replaces each timestamp")
	c.create(t, "brief", broker.Properties{"retention.ms": "604800000"})
	c.replay(t, 0, []string{source, "--topic", "brief", "--dry-run"}, "may delete them")
}

// underWay starts a slow replay, and returns once the topic has grown.
func (c *replayTarget) underWay(t *testing.T, m *model, source string) (*exec.Cmd, *bytes.Buffer) {
	t.Helper()
	end := func() int64 { return c.list(t, m, broker.Latest, broker.ReadUncommitted).Offset }
	before, said := end(), new(bytes.Buffer)
	cmd := exec.CommandContext(bounded(t), binaryPath, c.args(source, "--rate", "1000")...)
	cmd.Stdout, cmd.Stderr = said, said
	check(t, cmd.Start())
	waitFor(t, "replayed records", func() bool { return end() > before+200 })
	return cmd, said
}

func (c *replayTarget) testKilled(t *testing.T) {
	const kills, perBatch = 4, 100
	records := sample(0, 100_000)
	for i := range records {
		records[i].Key = fmt.Append(nil, i)
	}
	source := replaySource(t, "killed", records)
	m := c.create(t, "killed", broker.Properties{})

	cmd, said := c.underWay(t, m, source)
	c.replay(t, 2, []string{source}, "another replay")
	check(t, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait() // its status is checked
	got := c.served(t, m.topic, 0)
	if cmd.ProcessState.ExitCode() != 2 || !strings.Contains(said.String(), fmt.Sprintf("stopped at offset %d.", len(got))) {
		t.Fatalf("interrupted after %d records: %v\n%s", len(got), cmd.ProcessState, said)
	}
	for range kills {
		cmd, _ := c.underWay(t, m, source)
		check(t, cmd.Process.Kill())
		_ = cmd.Wait() // it was killed
	}
	c.replay(t, 2, []string{source, "--from", "5"}, "an earlier replay")
	c.replay(t, 0, []string{source}, "Earlier runs sent")

	got = c.served(t, m.topic, 0)
	if len(got) > len(records)+kills*perBatch {
		t.Errorf("%d records came twice, more than a batch for each kill", len(got)-len(records))
	}
	seen := map[string]bool{}
	got = slices.DeleteFunc(got, func(r record) (again bool) {
		again, seen[string(r.Key)] = seen[string(r.Key)], true
		return again
	})
	sameRecords(t, "first arrivals", renumbered(got), records)
}

func (c *replayTarget) testBrokerKilled(t *testing.T) {
	records := sample(0, 4000)
	for i := range records {
		records[i].Timestamp = time.Now().UnixMilli() // so that the broker remembers the producer
	}
	m := c.create(t, "outage", broker.Properties{})
	cmd, said := c.underWay(t, m, replaySource(t, "outage", records))
	check(t, c.Kill())
	check(t, c.Restart(t.Context()))
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	sameRecords(t, "records across an outage", c.served(t, m.topic, 0), records)
}
