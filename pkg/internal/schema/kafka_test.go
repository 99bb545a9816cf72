package schema

import (
	"compress/gzip"
	"encoding/hex"
	"io"
	"os"
	"strings"
	"testing"
)

// A kafkaCase is a made-up record, and what Kafka 4.4.0's dump tool printed of
// it at offset 0. In testdata/kafka.tsv.gz it is a line of four fields: the
// topic (or "control"), the key and value in hex ("-" for null), and the text.
// The cases cover every type and version, and records that are cut or garbled.
type kafkaCase struct {
	topic      Topic // None for a control record
	key, value []byte
	want       string
}

func kafkaCases(t testing.TB) []kafkaCase {
	t.Helper()
	packed, err := os.ReadFile("testdata/kafka.tsv.gz")
	check(t, err)
	r, err := gzip.NewReader(strings.NewReader(string(packed)))
	check(t, err)
	text, err := io.ReadAll(r)
	check(t, err)
	var cases []kafkaCase
	for line := range strings.Lines(string(text)) {
		f := strings.SplitN(strings.TrimSuffix(line, "\n"), "\t", 4)
		cases = append(cases, kafkaCase{TopicOf(f[0]), unhex(t, f[1]), unhex(t, f[2]), f[3]})
	}
	return cases
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func unhex(t testing.TB, s string) []byte {
	t.Helper()
	if s == "-" {
		return nil
	}
	b, err := hex.AppendDecode([]byte{}, []byte(strings.ReplaceAll(s, " ", "")))
	check(t, err)
	return b
}

func appendDump(dst []byte, topic Topic, key, value []byte) ([]byte, error) {
	if topic == None {
		return AppendDumpControl(dst, key, value)
	}
	return AppendDump(dst, topic, 0, key, value)
}

func appendJSON(dst []byte, topic Topic, key, value []byte) ([]byte, error) {
	if topic == None {
		return AppendControlJSON(dst, key, value)
	}
	return AppendJSON(dst, topic, key, value)
}

func TestDumpMatchesKafka(t *testing.T) {
	for _, c := range kafkaCases(t) {
		got, err := appendDump(nil, c.topic, c.key, c.value)
		if err != nil || string(got) != c.want {
			t.Errorf("topic %d, key %x, value %x: %v\n got %s\nwant %s", c.topic, c.key, c.value, err, got, c.want)
		}
	}
}
