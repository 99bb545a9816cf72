package recover_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"logtool/pkg/internal/fixture"
)

// What a repair leaves is judged without logtool's reader: franz-go decodes it,
// and a broker's own files and answers say what it should be.

// frames divides a log by its length fields, which must add up.
func frames(t *testing.T, path string) (batches [][]byte) {
	t.Helper()
	for log := fixture.Read(t, path); len(log) > 0; {
		if len(log) < 12 || int64(binary.BigEndian.Uint32(log[8:])) > int64(len(log)-12) {
			t.Fatalf("%s ends in %d bytes that are no batch", path, len(log))
		}
		size := 12 + binary.BigEndian.Uint32(log[8:])
		batches, log = append(batches, log[:size]), log[size:]
	}
	return batches
}

// consume gives the records of a partition's logs, markers too, as a client would get them.
func consume(t *testing.T, dir string) (records []*kgo.Record) {
	t.Helper()
	decompressor := kgo.DefaultDecompressor()
	for _, path := range fixture.Glob(t, dir, "*.log") {
		for _, b := range frames(t, path) {
			fetched, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{KeepControlRecords: true}, &kmsg.FetchResponseTopicPartition{RecordBatches: b}, decompressor, nil)
			if fetched.Err != nil {
				t.Fatalf("%s: %v", path, fetched.Err)
			}
			for _, r := range fetched.Records {
				if len(records) > 0 && r.Offset <= pick(records, -1).Offset {
					t.Fatalf("%s: offset %d follows %d", path, r.Offset, pick(records, -1).Offset)
				}
				records = append(records, r)
			}
		}
	}
	return records
}

func byOffset(records []*kgo.Record) map[int64]string {
	all := map[int64]string{}
	for _, r := range records {
		all[r.Offset] = fmt.Sprintf("%d %d %d %#v %#v %#v", r.Timestamp.UnixMilli(), r.LeaderEpoch, r.ProducerID, r.Key, r.Value, r.Headers)
	}
	return all
}

// written gives the records of a partition of testdata, by offset. Where the
// broker's answer to a consumer was kept, they are held to that.
func written(t *testing.T, partition string) map[int64]string {
	t.Helper()
	records := consume(t, filepath.Join(fixture.Root(), partition))
	if strings.HasPrefix(partition, "killed/") || strings.Contains(partition, "/__") {
		return byOffset(records)
	}
	answer := json.NewDecoder(bytes.NewReader(fixture.Expected(t, partition+".jsonl")))
	for _, r := range records {
		if r.Attrs.IsControl() {
			continue
		}
		var served struct {
			Offset      int64
			Key, Value  string
			BinaryKey   []byte `json:"key_base64"`
			BinaryValue []byte `json:"value_base64"`
		}
		fixture.Must(t, answer.Decode(&served))
		if r.Offset != served.Offset || string(r.Key) != served.Key+string(served.BinaryKey) || string(r.Value) != served.Value+string(served.BinaryValue) {
			t.Fatalf("%s: offset %d is not what the broker served", partition, r.Offset)
		}
	}
	if answer.More() {
		t.Fatalf("%s: the broker served more", partition)
	}
	return byOffset(records)
}

// holds checks that the partition has the original records, but for those that are gone.
func (w *world) holds(original map[int64]string) {
	w.Helper()
	want := maps.Clone(original)
	maps.DeleteFunc(want, func(offset int64, _ string) bool { return w.gone[offset] })
	if got := byOffset(consume(w.T, w.dir)); !maps.Equal(got, want) {
		w.Errorf("%d records survive, want these %d of %d", len(got), len(want), len(original))
	}
}
