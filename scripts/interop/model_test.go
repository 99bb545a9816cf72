//go:build interop

package interop

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/scripts/internal/broker"
)

// model is what a partition should hold.
type model struct {
	topic      string
	index      int32
	dir        string
	start, end int64
	records    []record // aborted ones too
	aborted    map[int64]bool
	// noLookups is set where the records alone do not give ListOffsets' answers:
	// among markers, or when the log starts inside a segment.
	noLookups bool
	// appendTime is set where the broker stamps new records itself.
	appendTime bool
}

func newModel(logDir, topic string, index int32) *model {
	m := &model{topic: topic, index: index, aborted: map[int64]bool{}}
	m.dir = filepath.Join(logDir, m.name())
	return m
}

func (m *model) name() string { return fmt.Sprintf("%s-%d", m.topic, m.index) }

func (m *model) add(records []record) {
	m.records = append(m.records, records...)
	m.end = records[len(records)-1].Offset + 1
}

// lose removes the offsets from first to last.
func (m *model) lose(first, last int64) {
	m.records = slices.DeleteFunc(m.records, func(r record) bool { return first <= r.Offset && r.Offset <= last })
}

func (m *model) endAt(offset int64) {
	m.lose(offset, m.end)
	m.end = offset
}

func (m *model) committed() []record {
	return slices.DeleteFunc(slices.Clone(m.records), func(r record) bool { return m.aborted[r.Offset] })
}

func (m *model) firstAt(timestamp int64) broker.Listed {
	for _, r := range m.records {
		if r.Timestamp >= timestamp {
			return broker.Listed{Offset: r.Offset, Timestamp: r.Timestamp}
		}
	}
	return broker.Listed{Offset: -1, Timestamp: -1}
}

// segments lists the batches on disk, by segment.
func (m *model) segments(t *testing.T) [][]stored {
	t.Helper()
	var segments [][]stored
	for _, path := range glob(t, m.dir, "*.log") {
		segments = append(segments, storedIn(t, path))
	}
	return segments
}

func (m *model) batches(t *testing.T) []stored {
	t.Helper()
	return slices.Concat(m.segments(t)...)
}

// send produces records in one go, and checks the offsets that they are given.
func (m *model) send(t *testing.T, producer *broker.Client, records []record) {
	t.Helper()
	ctx := bounded(t)
	results := make(chan kgo.ProduceResult, len(records))
	for _, r := range records {
		producer.Produce(ctx, toProduce(m.topic, m.index, r), func(sent *kgo.Record, err error) {
			results <- kgo.ProduceResult{Record: sent, Err: err}
		})
	}
	check(t, producer.Flush(ctx))
	for _, r := range records {
		result := <-results
		check(t, result.Err)
		if result.Record.Offset != r.Offset {
			t.Fatalf("%s: a new record got offset %d, want %d", m.name(), result.Record.Offset, r.Offset)
		}
	}
	m.add(records)
}

// fill produces that many batches of ten records.
func (m *model) fill(t *testing.T, producer *broker.Client, batches int) {
	t.Helper()
	for range batches {
		m.send(t, producer, sample(m.end, 10))
	}
}

// serves checks the records under both isolation levels, and ListOffsets.
func (n *node) serves(t *testing.T, m *model) {
	t.Helper()
	sameRecords(t, "read_uncommitted records", n.consume(t, m, broker.ReadUncommitted), m.records)
	sameRecords(t, "read_committed records", n.consume(t, m, broker.ReadCommitted), m.committed())
	start, stable := n.list(t, m, broker.Earliest, broker.ReadCommitted), n.list(t, m, broker.Latest, broker.ReadCommitted)
	if start.Offset != m.start || stable.Offset != m.end {
		t.Errorf("the log is stable from %d to %d, want %d to %d", start.Offset, stable.Offset, m.start, m.end)
	}
	if m.noLookups || len(m.records) == 0 {
		return
	}
	newest := slices.MaxFunc(m.records, func(a, b record) int { return cmp.Compare(a.Timestamp, b.Timestamp) }).Timestamp
	if got, want := n.list(t, m, broker.MaxTimestamp, broker.ReadUncommitted), m.firstAt(newest); got != want {
		t.Errorf("the largest timestamp is %+v, want %+v", got, want)
	}
	targets := []int64{0, newest, newest + 1}
	for some := range slices.Chunk(m.records, 23) {
		targets = append(targets, some[0].Timestamp, some[0].Timestamp+1)
	}
	for _, target := range targets {
		if got, want := n.list(t, m, target, broker.ReadUncommitted), m.firstAt(target); got != want {
			t.Fatalf("ListOffsets at %d gives %+v, want %+v", target, got, want)
		}
	}
}

// takesMore checks that new records follow the log end and are served. It leaves
// the model as it is.
func (n *node) takesMore(t *testing.T, m *model) {
	t.Helper()
	grown, more := *m, sample(m.end, 1)
	grown.records = slices.Clone(m.records)
	more[0].Key = []byte("new") // a compacted topic takes no null key
	grown.send(t, n.producer(t, kgo.NoCompression()), more)
	served := n.consume(t, m, broker.ReadCommitted)
	if len(served) > 0 && m.appendTime {
		more[0].Timestamp = served[len(served)-1].Timestamp
	}
	sameRecords(t, "records after one more", served, append(m.committed(), more...))
}
