package offsets

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"logtool/pkg/internal/fixture/fuzzing"
	"logtool/pkg/internal/schema"
	"logtool/pkg/segment/batch"
)

// Of any records, the answer is each key's last value, and one that cannot be read
// leaves a doubt. The input is keys and values in turn; an empty value is a tombstone.
func FuzzCommits(f *testing.F) {
	between := []byte("\xf5\xf5")
	key := func(topic string) []byte {
		return (&kmsg.OffsetCommitKey{Version: 1, Group: "g", Topic: topic}).AppendTo(nil)
	}
	value := func(version int16, offset int64) []byte {
		return (&kmsg.OffsetCommitValue{Version: version, Offset: offset}).AppendTo(nil)
	}
	f.Add(bytes.Join([][]byte{key("a"), value(3, 5), key("b"), value(1, 6), key("a"), value(4, 7), key("b"), nil}, between))
	f.Add(bytes.Join([][]byte{[]byte("\x00\x02\x00\x01g"), {0, 0}, key("a"), value(99, 5), {0}, {0}}, between))
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzing.Bound(t, 8, len(data))
		h := &history{at: math.MaxInt64, slots: map[string]*slot{}, kinds: map[kind]bool{}}
		last, unreadable := map[schema.GroupKey][]byte{}, false
		parts := bytes.Split(data, between)
		for i := 1; i < len(parts); i += 2 {
			r := &batch.Record{Offset: int64(i / 2), Key: parts[i-1], Value: append([]byte(nil), parts[i]...)}
			h.record(new(batch.Header), r)
			k, err := schema.DecodeGroupKey(r.Key)
			if unreadable = unreadable || err != nil; k.Commit {
				last[k] = r.Value
			}
		}
		maps.DeleteFunc(last, func(_ schema.GroupKey, value []byte) bool { return value == nil })
		var got, want []string
		for k, value := range last {
			c, err := schema.DecodeOffsetCommit(value)
			if unreadable = unreadable || err != nil; err == nil {
				want = append(want, fmt.Sprintf("%q %q %d %d", k.Group, k.Topic, k.Partition, c.Offset))
			}
		}
		a := h.answer()
		for _, g := range a.groups {
			for _, o := range g.Offsets {
				got = append(got, fmt.Sprintf("%q %q %d %d", g.Name, o.Topic, o.Partition, o.Offset))
			}
		}
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) || unreadable != (len(a.doubts) > 0) {
			t.Fatalf("got %q with the doubts %q; want %q", got, a.doubts, want)
		}
	})
}
