//go:build interop

package interop

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/pkg/segment/batch"
	"logtool/scripts/internal/broker"
)

// volume is a file system in an image of the test's own.
type volume struct{ image, dir string }

func command(name string, args ...string) error {
	if output, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, output)
	}
	return nil
}

func mountNew(t *testing.T, mkfs ...string) volume {
	v := volume{filepath.Join(t.TempDir(), "disk.img"), t.TempDir()}
	check(t, os.WriteFile(v.image, nil, 0o600))
	check(t, os.Truncate(v.image, 512<<20))
	if _, err := exec.LookPath(mkfs[0]); err != nil {
		t.Skipf("skipped: %v", err)
	}
	check(t, command(mkfs[0], append(mkfs[1:], v.image)...))
	if err := command("mount", "-o", "loop", v.image, v.dir); err != nil {
		t.Skipf("skipped, as mounting is not allowed here: %v", err)
	}
	t.Cleanup(func() { check(t, command("umount", v.dir)) })
	return v
}

// batchesOf gives a partition's batches as they are stored.
func batchesOf(t *testing.T, dir string) (all []string) {
	logs, err := filepath.Glob(filepath.Join(dir, "*.log"))
	check(t, err)
	for _, log := range logs {
		data, err := os.ReadFile(log)
		check(t, err)
		for h := new(batch.Header); len(data) > 0; data = data[h.Size:] {
			check(t, h.Verify(data))
			all = append(all, string(data[:h.Size]))
		}
	}
	return all
}

// fillInTurns has one producer write to every partition, and the disk take each turn apart.
func (v volume) fillInTurns(t *testing.T, n *node, topics []string, partitions int32) {
	random := rand.New(rand.NewPCG(1, 2))
	producers := []*broker.Client{n.producer(t, kgo.NoCompression()), n.producer(t, kgo.ZstdCompression())}
	for round := range 240 {
		producer := producers[round/120]
		for _, topic := range topics {
			for p := range partitions {
				for range 1 + random.IntN(40) {
					value := fmt.Appendf(nil, "%s-%d", topic, p)
					for range random.IntN(40) {
						value = fmt.Appendf(value, " %x", random.Uint64())
					}
					producer.Produce(t.Context(), &kgo.Record{Topic: topic, Partition: p, Value: value}, nil)
				}
			}
		}
		if check(t, producer.Flush(bounded(t))); round%12 == 11 {
			check(t, command("sync", "-f", v.dir))
		}
	}
}

func TestDeletedTopicIsCarved(t *testing.T) {
	t.Run("ext4", func(t *testing.T) { carvesDeletedTopic(t, mountNew(t, "mkfs.ext4", "-q", "-b", "4096")) })
	t.Run("xfs", func(t *testing.T) { carvesDeletedTopic(t, mountNew(t, "mkfs.xfs", "-q")) })
}

func carvesDeletedTopic(t *testing.T, v volume) {
	const partitions = 3
	topics := []string{"doomed", "kept", "other"}
	n := start(t, filepath.Join(v.dir, "kafka"), broker.Properties{
		"log.segment.delete.delay.ms": "100", "log.initial.task.delay.ms": "100", "replica.high.watermark.checkpoint.interval.ms": "200",
	})
	for _, topic := range topics {
		check(t, n.client.CreateTopic(bounded(t), topic, partitions, broker.Properties{"internal.segment.bytes": "400000"}))
	}
	v.fillInTurns(t, n, topics, partitions)
	owner, written := map[string]int32{}, map[int32][]string{}
	for p := range int32(partitions) {
		for _, b := range batchesOf(t, filepath.Join(n.LogDir(), fmt.Sprint("doomed-", p))) {
			owner[b] = p
		}
		records, err := n.client.Consume(bounded(t), "doomed", p, broker.ReadCommitted)
		check(t, err)
		written[p] = offsetsAndValues(records)
	}
	_, err := n.client.Admin().DeleteTopic(bounded(t), "doomed")
	check(t, err)
	waitFor(t, "the topic's files to go", func() bool {
		left, _ := filepath.Glob(filepath.Join(n.LogDir(), "doomed-*"))
		return len(left) == 0
	})
	check(t, n.Kill())
	check(t, command("mount", "-o", "remount,ro", v.dir))

	if r := run(t, nil, "carve", v.image, filepath.Join(v.dir, "found")); r.status != 2 || !bytes.Contains(r.stderr, []byte("another disk")) {
		t.Errorf("an OUT on the image: exit %d, %s", r.status, r.stderr)
	}
	type piece struct {
		Path, Topic string
		Partition   int32
		FirstOffset int64 `json:"first_offset"`
	}
	found := parse[struct {
		Pieces []piece
		Joined int `json:"joined_batches"`
	}](t, logtool(t, "carve", v.image, t.TempDir(), "--except", n.LogDir(), "--json"))
	slices.SortFunc(found.Pieces, func(a, b piece) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	back, whole := 0, t.TempDir()
	for _, piece := range found.Pieces {
		if strings.HasPrefix(piece.Topic, "__") {
			continue
		}
		verifyStrictly(t, piece.Path)
		batches := batchesOf(t, piece.Path)
		p := owner[batches[0]]
		if slices.ContainsFunc(batches, func(b string) bool { of, ok := owner[b]; return !ok || of != p }) || piece.Topic != "" && (piece.Topic != "doomed" || piece.Partition != p) {
			t.Fatalf("%+v is not all of doomed-%d", piece, p)
		}
		back += len(batches)
		raw := logtool(t, "dump", piece.Path, "--format", "raw")
		run(t, bytes.NewReader(raw), "append", filepath.Join(whole, fmt.Sprint("doomed-", p)), "--format", "raw", "--keep-offsets").exits(t, 0)
	}
	if t.Logf("%d of %d batches, %d joined, in %+v", back, len(owner), found.Joined, found.Pieces); back*100 < len(owner)*99 {
		t.Fatal("want 99%")
	}

	check(t, command("mount", "-o", "remount,rw", v.dir))
	check(t, n.Restart(bounded(t)))
	check(t, n.client.CreateTopic(bounded(t), "again", partitions, broker.Properties{"retention.ms": "-1"}))
	check(t, n.Stop(bounded(t)))
	for p := range partitions {
		logtool(t, "adopt", filepath.Join(whole, fmt.Sprint("doomed-", p)), filepath.Join(n.LogDir(), fmt.Sprint("again-", p)))
	}
	check(t, n.Restart(bounded(t)))
	for p, want := range written {
		records, err := n.client.Consume(bounded(t), "again", p, broker.ReadCommitted)
		check(t, err)
		got, read := offsetsAndValues(records), map[string]bool{}
		for _, line := range got {
			read[line] = true
		}
		if len(got)*100 < len(want)*97 {
			t.Errorf("again-%d has %d of %d records", p, len(got), len(want))
		}
		sameLines(t, "records", got, slices.DeleteFunc(want, func(line string) bool { return !read[line] }))
	}
}
