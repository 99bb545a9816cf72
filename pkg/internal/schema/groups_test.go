package schema

import (
	"encoding/json"
	"testing"
	"unicode/utf8"
)

func TestCommitsReadAsKafkaPrintsThem(t *testing.T) {
	versions := map[byte]bool{}
	for _, c := range kafkaCases(t) {
		if c.topic != Offsets || CommitName(c.key) == nil || c.value == nil {
			continue
		}
		key, keyErr := DecodeGroupKey(c.key)
		value, valueErr := DecodeOffsetCommit(c.value)
		text, err := AppendJSON(nil, Offsets, c.key, c.value) // which is held to Kafka's
		if err != nil || !utf8.ValidString(key.Group+key.Topic) {
			continue
		}
		var want struct {
			Key   GroupKey
			Value struct {
				Offset      int64
				LeaderEpoch int32
			}
		}
		want.Key.Commit, want.Value.LeaderEpoch, versions[c.value[1]] = true, -1, true
		check(t, json.Unmarshal(text, &want))
		if keyErr != nil || valueErr != nil || key != want.Key || value.Offset != want.Value.Offset || value.LeaderEpoch != want.Value.LeaderEpoch {
			t.Errorf("%s: got %+v %+v, %v, %v", text, key, value, keyErr, valueErr)
		}
	}
	if len(versions) != Offsets.record(commit).value.latest+1 {
		t.Errorf("only the versions %v were met", versions)
	}
}
