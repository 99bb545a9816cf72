//go:build interop

package interop

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"logtool/scripts/internal/broker"
)

func TestMendedNodeStarts(t *testing.T) {
	zeros := func(data []byte) []byte { return make([]byte, max(len(data), 249)) }
	for name, c := range map[string]struct {
		file  string
		harm  func([]byte) []byte
		flags []string
	}{
		"zeroed meta.properties": {"meta.properties", zeros, []string{"--cluster-id", "bG9ndG9vbC1maXh0dXJlcw"}},
		"another node id":        {"meta.properties", func(data []byte) []byte { return []byte(strings.Replace(string(data), "node.id=1", "node.id=2", 1)) }, nil},
		"cut quorum-state":       {"__cluster_metadata-0/quorum-state", func(data []byte) []byte { return data[:40] }, nil},
		"zeroed bootstrap":       {"bootstrap.checkpoint", zeros, nil},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copyOf(t, filepath.Join(testdata, "clean"))
			path := filepath.Join(dir, c.file)
			data, _ := os.ReadFile(path) // this Kafka writes no bootstrap.checkpoint
			check(t, os.WriteFile(path, c.harm(data), 0o644))
			if b, err := kafka.Start(t.Context(), broker.Config{LogDir: copyOf(t, dir)}); err == nil {
				check(t, b.Close())
				t.Error("the node starts without the repair")
			}
			run(t, nil, "verify", dir).exits(t, 1)
			logtool(t, append([]string{"recover", dir}, c.flags...)...)
			servesOrders(t, dir)
		})
	}
}

func TestMigratedBrokerKeepsItsPartition(t *testing.T) {
	dir := copyOf(t, filepath.Join(testdata, "clean"))
	edit(t, filepath.Join(dir, "meta.properties"), func(data []byte) []byte {
		return []byte(strings.NewReplacer("version=1", "version=0", "node.id", "broker.id").Replace(string(data)))
	})
	removeAll(t, dir, "orders-0/partition.metadata")
	logtool(t, "recover", dir)
	servesOrders(t, dir)
}

// servesOrders starts a node on what was testdata/clean.
func servesOrders(t *testing.T, dir string) {
	t.Helper()
	consumed, err := start(t, dir, nil).client.Consume(bounded(t), "orders", 0, broker.ReadUncommitted)
	if check(t, err); len(consumed) != 887 {
		t.Errorf("orders-0 has %d records", len(consumed))
	}
}
