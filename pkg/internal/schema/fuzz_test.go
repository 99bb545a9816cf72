package schema

import (
	"bytes"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"logtool/pkg/internal/fixture/fuzzing"
)

// A metadata or control record that becomes a struct also prints, and once it is
// encoded again, reading and writing no longer change it.
func FuzzTyped(f *testing.F) {
	decode := func(key, value []byte) (Record, error) {
		if len(key) == 0 {
			return DecodeMetadata(value)
		}
		return DecodeControl(key, value)
	}
	for _, c := range kafkaCases(f) {
		if r, _ := decode(c.key, c.value); r != nil && (c.topic == Metadata || c.topic == None) {
			f.Add(c.key, c.value)
		}
	}
	f.Fuzz(func(t *testing.T, key, value []byte) {
		fuzzing.Bound(t, 8, len(value))
		r, err := decode(key, value)
		if err != nil || r == nil {
			return
		}
		if _, err := appendJSON(nil, map[bool]Topic{true: Metadata, false: None}[len(key) == 0], key, value); err != nil {
			t.Fatalf("%+v does not print: %v", r, err)
		}
		key, value, err = Encode(r)
		check(t, err)
		again, err := decode(key, value)
		check(t, err)
		if _, same, err := Encode(again); err != nil || !bytes.Equal(same, value) {
			t.Fatalf("%+v comes back as %+v, %v", r, again, err)
		}
	})
}

// A commit that we read, kmsg reads alike.
func FuzzCommit(f *testing.F) {
	for _, c := range kafkaCases(f) {
		if c.topic == Offsets && CommitName(c.key) != nil {
			f.Add(c.key, c.value)
		}
	}
	f.Fuzz(func(t *testing.T, key, value []byte) {
		fuzzing.Bound(t, 8, len(key)+len(value))
		if got, err := DecodeGroupKey(key); err == nil && got.Commit {
			var want kmsg.OffsetCommitKey
			if err := want.ReadFrom(key); err != nil || CommitName(key) == nil || got != (GroupKey{true, want.Group, want.Topic, want.Partition, ""}) {
				t.Fatalf("we read %+v; kmsg %+v, %v", got, want, err)
			}
		}
		got, err := DecodeOffsetCommit(value)
		if err != nil {
			return
		}
		var want kmsg.OffsetCommitValue
		_ = want.ReadFrom(value) // it has its own rules for tags, which come last
		if got.Offset != want.Offset || got.Metadata != want.Metadata || got.CommitTimestamp != want.CommitTimestamp || want.Version >= 3 && got.LeaderEpoch != want.LeaderEpoch {
			t.Fatalf("we read %+v; kmsg %+v", got, want)
		}
	})
}
