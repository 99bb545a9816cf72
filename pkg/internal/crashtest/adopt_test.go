package crashtest

import (
	"encoding/base64"
	"strings"
	"syscall"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/schema"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/segment/batch"
)

const (
	secondNode = "data/second"
	adoptOther = "adopt " + replica + " " + other + " --metadata spare/metadata --replace"
)

// twoNodes adds a node, and a metadata log that puts other-0 there too.
func twoNodes(b builder) {
	id, err := base64.RawURLEncoding.DecodeString(topicID)
	fixture.Must(b, err)
	var records []batch.Record
	for i, r := range []schema.Record{&schema.TopicRecord{Name: "other", TopicID: schema.UUID(id)}, &schema.PartitionRecord{TopicID: schema.UUID(id), Replicas: []int32{1, 2}}} {
		_, value, err := schema.Encode(r)
		fixture.Must(b, err)
		records = append(records, batch.Record{Offset: int64(i), Value: value})
	}
	fixture.Must(b, vfs.MkdirAll(abs("spare/metadata")))
	b.write(file("spare/metadata", 0, layout.Log), string(fixture.Encode(b, batch.New(0, batch.None, records...))))
	fixture.Must(b, vfs.MkdirAll(abs(secondNode)))
	b.write(secondNode+"/"+layout.MetaProperties, "version=0\nbroker.id=2\n")
	b.write(logDir+"/"+checkpoint.LogStart, "0\n2\norders 0 0\nother 0 5\n")
}

func TestCrashAdopt(t *testing.T) {
	var total counts
	disk := build(t, withReplica, twoNodes)
	one := newCommand(t, disk, adoptOther+" --partial", "undo "+other, true)
	for name, c := range map[string]*command{
		"one node":  one,
		"its undo":  newCommand(t, one.done, one.undo, "", true),
		"two nodes": newCommand(t, disk, adoptOther+" "+secondNode+"/other-0", "", true),
	} {
		t.Run(name, func(t *testing.T) { crashEverywhere(t, &total, c, c.disk) })
	}
	t.Log(total)
}

func TestAdoptNeedsEveryTargetWritable(t *testing.T) {
	disk := build(t, withReplica, twoNodes)
	before := kafkaFiles(disk)
	disk.Hook = func(op memfs.Op) error {
		if op.Kind.Changes() && strings.HasPrefix(op.Path, abs(secondNode)) {
			return syscall.EROFS
		}
		return nil
	}
	if r := logtool(disk, adoptOther+" "+secondNode+"/other-0", ""); r.code != 2 || !strings.Contains(r.stderr, "cannot lock") {
		t.Error(r)
	}
	fixture.Must(t, kafkaFiles(disk).equal(before))
}
