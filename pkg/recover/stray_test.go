package recover_test

import (
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/schema"
	"logtool/pkg/recover"
)

func TestAPartitionOfAnotherNodeWouldStray(t *testing.T) {
	w := newNode(t, "clean")
	w.logs(&schema.PartitionRecord{TopicID: w.topicID(), PartitionID: 1, Replicas: []int32{2, 3}})
	if f := w.finds("unassigned-partition! orders-1")[0]; !strings.Contains(f.Message, "node 2, 3") {
		t.Errorf("%+v", f)
	}
}

// No repair gives a deleted topic's records to a later topic of its name.
func TestARecreatedTopic(t *testing.T) {
	const first, second = "topic-id-wrong! orders-0/partition.metadata", "topic-id-wrong! orders-1/partition.metadata"
	renew := "printf '" + string(checkpoint.FormatTopicID(otherID)) + "' >orders-1/partition.metadata; "
	for name, c := range map[string]struct{ script, want, says string }{
		"both are old":            {"", first + ", " + second, "was created again"},
		"one is new":              {renew, first, "was created again"},
		"no id, an old sibling":   {"rm orders-0/partition.metadata", first + ", " + second, "deleted topic"},
		"no id, and no sibling's": {"rm orders-?/partition.metadata", first + ", " + second, "deleted topic"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newNode(t, "clean")
			id := uuidOf(t, otherID)
			w.logs(&schema.RemoveTopicRecord{TopicID: w.topicID()}, &schema.TopicRecord{Name: "orders", TopicID: id},
				&schema.PartitionRecord{TopicID: id, Replicas: []int32{1}}, &schema.PartitionRecord{TopicID: id, PartitionID: 1, Replicas: []int32{1}})
			w.sh(c.script)
			for _, f := range w.finds(c.want) {
				if !strings.Contains(f.Message, c.says) || strings.HasPrefix(f.Fix, "logtool") {
					t.Errorf("%+v", f)
				}
			}
			if o := w.recover(recover.Repair{}); o.OK || o.Changed {
				t.Errorf("%+v", o)
			}
		})
	}
}

func TestADeletedTopicIsAWarning(t *testing.T) {
	w := newNode(t, "clean")
	w.logs(&schema.RemoveTopicRecord{TopicID: w.topicID()})
	if f := w.finds("topic-id-wrong?! orders-0/partition.metadata, topic-id-wrong?! orders-1/partition.metadata")[0]; !strings.Contains(f.Message, "data of a deleted topic") {
		t.Errorf("%+v", f)
	}
}

func TestAReformattedMetadataLogIsNotTakenForDeletedTopics(t *testing.T) {
	w := newNode(t, "clean")
	w.sh("mv __cluster_metadata-0/*-0000000000.checkpoint ..; rm __cluster_metadata-0/*; mv ../*.checkpoint __cluster_metadata-0")
	strays := slices.DeleteFunc(w.alarmed(), func(f recover.Finding) bool { return !f.Stray || !strings.Contains(f.Fix, "controller") })
	if len(strays) != 14 {
		t.Errorf("%+v", w.alarmed())
	}
}
