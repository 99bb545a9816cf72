package checkpoint

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// says reports whether err has the words, or is nil where there are none.
func says(err error, words string) bool {
	return (err == nil) == (words == "") && strings.Contains(fmt.Sprint(err), words)
}

func TestTextCheckpoints(t *testing.T) {
	for _, c := range []struct {
		name, text string // @ stands for the topic, which an epoch's line lacks
		kept       int
		says       string
	}{
		{"plain", "0\n2\n@0 17\n@3 120\n", 2, ""},
		{"empty", "", 0, ""},
		{"no entries", "0\n0\n", 0, ""},
		{"CRLF", "0\r\n2\r\n@0 17\r\n@3 120\r\n", 2, ""},
		{"no last newline", "0\n2\n@0 17\n@3 120", 2, ""},
		{"tabs and trailing space", "0\n2\n@0\t17 \n@3  120\n", 2, ""},
		{"cut in a number", "0\n3\n@0 17\n@3 12", 1, "counts 3 entries and holds 2"},
		{"cut in a line", "0\n2\n@0 17\n@3", 1, "line 4"},
		{"zero-filled", strings.Repeat("\x00", 30), 0, "line 1"},
		{"zero tail", "0\n2\n@0 17\n\x00\x00\x00", 1, "line 4"},
		{"counts too few", "0\n1\n@0 17\n@3 120\n", 2, "counts 1 entries and holds 2"},
		{"no frame", "@0 17\n@3 120\n", 2, "line 1"},
		{"another version", "1\n1\n@0 17\n", 1, "not the version 0"},
		{"byte-order mark", "\ufeff0\n1\n@0 17\n", 1, "line 1"},
		{"blank line", "0\n1\n@0 17\n\n", 1, "line 4"},
		{"indented", "0\n1\n @0 17\n", 1, "line 3"},
		{"no-break space", "0\n1\n@0\u00a017\n", 1, "line 3"},
		{"doubled CR", "0\n1\n@0 17\r\r\n", 1, "line 3"},
	} {
		lines, err := ParseOffsets([]byte(strings.ReplaceAll(c.text, "@", "t ")))
		if want := []Offset{{Partition{"t", 0}, 17}, {Partition{"t", 3}, 120}}; !slices.Equal(lines, want[:c.kept]) || !says(err, c.says) {
			t.Errorf("offsets, %s: %v, %v", c.name, lines, err)
		}
		epochs, err := ParseEpochs([]byte(strings.ReplaceAll(c.text, "@", "")))
		if want := []Epoch{{0, 17}, {3, 120}}; !slices.Equal(epochs, want[:c.kept]) || !says(err, c.says) {
			t.Errorf("epochs, %s: %v, %v", c.name, epochs, err)
		}
	}
}

func TestSetOffsetKeepsEveryOtherByte(t *testing.T) {
	got := SetOffset([]byte("0\r\n3\r\nt 1 1\r\nt  11 11 \r\nu 11 11"), Offset{Partition{"t", 11}, 7})
	if want := "0\r\n3\r\nt 1 1\r\nt  11 7 \r\nu 11 11"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAssignEpochDropsWhatItSupersedes(t *testing.T) {
	epochs := []Epoch{{0, 0}, {2, 10}}
	for e, kept := range map[Epoch]int{{3, 20}: 2, {3, 10}: 1, {2, 15}: 1, {1, 15}: 1, {5, 0}: 0} {
		if got := AssignEpoch(epochs, e); !slices.Equal(got, append(slices.Clone(epochs[:kept]), e)) || epochs[1] != (Epoch{2, 10}) {
			t.Errorf("%v: %v", e, got)
		}
	}
}

func TestTopicID(t *testing.T) {
	const id = "q1Sh-9_ISia_zwGINzRvyQ"
	for text, words := range map[string]string{
		"version: 0\ntopic_id: " + id:            "",
		"version: 0\r\ntopic_id: " + id + "\r\n": "",
		"version: 0\ntopic_id: " + id[:20]:       "not a topic id",
		"version: 1\ntopic_id: " + id:            "not the lines",
		"":                                       "empty",
		strings.Repeat("\x00", 43):               "not the lines",
	} {
		if got, err := ParseTopicID([]byte(text)); !says(err, words) || err == nil && got != id {
			t.Errorf("%q: %s, %v", text, got, err)
		}
	}
}

func TestSnapshot(t *testing.T) {
	want := []Producer{{1, 2, 3, 4, 5, 6, 7, -1}, {ID: 9, TransactionStart: 40}}
	data := snapshotOf(want...)
	if got, err := ParseSnapshot(data); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for words, bad := range map[string][]byte{
		"cut short": data[:9], "counts 2 producers": data[:len(data)-1], "version is 0": make([]byte, len(data)), "checksum": append(slices.Clone(data), 0),
	} {
		if _, err := ParseSnapshot(bad); !says(err, words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}
