package schema

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestAppendJSON(t *testing.T) {
	const commitKey = "0001 000167 000174 00000002"
	const id = "000102030405060708090a0b0c0d0e0f"
	for _, c := range []struct {
		topic            Topic
		key, value, want string
	}{
		{Offsets, commitKey, "0003 0000000000000029 ffffffff 0000 0000000000000007",
			`{"type":"OffsetCommit","version":3,"key":{"group":"g","topic":"t","partition":2},` +
				`"value":{"offset":41,"leaderEpoch":-1,"metadata":"","commitTimestamp":7}}`},
		{Offsets, commitKey, "-", `{"type":"OffsetCommit","key":{"group":"g","topic":"t","partition":2},"value":null}`},
		{Metadata, "-", "010200 0274" + id + "00", `{"type":"TopicRecord","version":0,"value":{"name":"t","topicId":"AAECAwQFBgcICQoLDA0ODw"}}`},
		{None, "00000001", "0000 00000005", `{"type":"COMMIT","version":0,"value":{"coordinatorEpoch":5}}`},
		{None, "00000002", "0001 00000001 02 00000001" + id + "00 01 00", `{"type":"LEADER_CHANGE","version":1,"value":{"version":1,` +
			`"leaderId":1,"voters":[{"voterId":1,"voterDirectoryId":"AAECAwQFBgcICQoLDA0ODw"}],"grantingVoters":[]}}`},

		{Offsets, "0063", "-", "record type 99 is unknown to this version"},
		{Offsets, commitKey, "0009", "version 9 of OffsetCommit is unknown to this version"},
		{Offsets, commitKey, "", "the record ends in the middle of a field"},
		{Offsets, "0001 7fff", "-", "a field claims 32767 bytes where 0 remain"},
		{Share, "-", "00", "the record has no key to name its type"},
		{Metadata, "-", "-", "the record has no value"},
		{Metadata, "-", "010207", "version 7 of TopicRecord is unknown to this version"},
		{Metadata, "-", "010e00 ffffffff07", "an array claims 2147483646 elements in 0 bytes"},
		{Metadata, "-", "011400 00 00", "the record goes on for 1 byte(s) after its last field"},
		{None, "00000009", "", "control record type 9 is unknown to this version"},
		{None, "00", "", "the control record's key is malformed"},
	} {
		out, err := appendJSON([]byte("kept"), c.topic, unhex(t, c.key), unhex(t, c.value))
		got := string(out)
		if err != nil {
			got += err.Error()
		}
		if got != "kept"+c.want {
			t.Errorf("key %s, value %s:\n got %s\nwant kept%s", c.key, c.value, got, c.want)
		}
	}
}

func TestCasesCoverEveryTypeAndVersion(t *testing.T) {
	type name struct {
		Type    string
		Version int
	}
	seen := map[name]bool{}
	for _, c := range kafkaCases(t) {
		if out, err := appendJSON(nil, c.topic, c.key, c.value); err == nil && c.value != nil {
			var n name
			check(t, json.Unmarshal(out, &n))
			seen[n] = true
		}
	}
	for _, table := range [][]record{offsetsRecords, transactionsRecords, shareRecords, metadataRecords, remoteRecords} {
		for _, r := range table {
			for version := range r.value.latest + 1 {
				if r.name != "" && !seen[name{r.name, version}] {
					t.Errorf("no case for version %d of %s", version, r.name)
				}
			}
		}
	}
}

func TestOutputIsBounded(t *testing.T) {
	// A client quota of many entities, each a string whose bytes all need escaping.
	const entities = 200
	value := binary.AppendUvarint([]byte{1, 14, 0}, entities+1)
	for range entities {
		value = append(binary.AppendUvarint(value, maxString+1), make([]byte, maxString+2)...)
	}
	if _, err := AppendJSON(nil, Metadata, nil, value); err == nil || err.Error() != errTooLarge.note {
		t.Fatalf("got %v, want %v", err, errTooLarge)
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range kafkaCases(f) {
		if !strings.Contains(c.want, "skipping") {
			f.Add(uint8(c.topic), c.key, c.value)
		}
	}
	f.Fuzz(func(t *testing.T, n uint8, key, value []byte) {
		const kept = "kept"
		topic := Topic(n) % (Remote + 1)
		out, err := appendJSON([]byte(kept), topic, key, value)
		text, intact := bytes.CutPrefix(out, []byte(kept))
		switch {
		case !intact, err != nil && (len(text) > 0 || err.Error() == ""):
			t.Fatalf("%q with error %q", out, err)
		case err == nil && (!json.Valid(text) || !utf8.Valid(text)):
			t.Fatalf("not JSON: %q", text)
		}
		out, err = appendDump([]byte(kept), topic, key, value)
		if !bytes.HasPrefix(out, []byte(kept)) || !utf8.Valid(out) || err != nil && len(out) > len(kept) {
			t.Fatalf("dumped %q with error %v", out, err)
		}
	})
}
