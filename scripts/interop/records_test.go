//go:build interop

package interop

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/pkg/segment/batch"
	"logtool/scripts/internal/broker"
)

type record = batch.Record

const firstTimestamp = 1735689600000 // 2025-01-01

// sample returns n records numbered from first, with every awkward kind of key,
// value and header. Their timestamps are distinct and out of order.
func sample(first int64, n int) []record {
	records := make([]record, n)
	for i := range records {
		offset := first + int64(i)
		random := rand.New(rand.NewPCG(uint64(offset), 1))
		r := record{
			Offset:    offset,
			Timestamp: firstTimestamp + (offset+random.Int64N(30))*100 + offset%100,
			Key:       fmt.Appendf(nil, "customer-%d", random.IntN(50)),
			Value:     fmt.Appendf(nil, `{"order":%d,"note":"%s","token":"%x"}`, offset, strings.Repeat("緑茶 ", random.IntN(12)), random.Uint64()),
		}
		switch offset % 13 {
		case 1:
			r.Key = nil
		case 3:
			r.Value = nil
		case 5:
			r.Key, r.Value = []byte{}, []byte{}
		case 7:
			r.Key, r.Value = []byte{0xff, 0, 0xc3}, everyByte()
		case 9:
			r.Headers = []batch.RecordHeader{
				{Key: []byte("trace"), Value: []byte("a\"1\\\n")},
				{Key: []byte("trace"), Value: []byte{0xfe, 0x80}},
				{Key: []byte("null")},
				{Key: []byte("empty"), Value: []byte{}},
			}
		}
		records[i] = r
	}
	return records
}

func everyByte() []byte {
	value := make([]byte, 256)
	for i := range value {
		value[i] = byte(i)
	}
	return value
}

// withLargeValue makes one record span several snappy chunks and lz4 blocks.
func withLargeValue(records []record) []record {
	var value []byte
	for i := 0; len(value) < 150<<10; i++ {
		value = fmt.Appendf(value, "%d,", i*i)
	}
	records[len(records)/2].Value = value
	return records
}

func toProduce(topic string, partition int32, r record) *kgo.Record {
	out := &kgo.Record{Topic: topic, Partition: partition, Key: r.Key, Value: r.Value, Timestamp: time.UnixMilli(r.Timestamp)}
	for _, h := range r.Headers {
		out.Headers = append(out.Headers, kgo.RecordHeader{Key: string(h.Key), Value: h.Value})
	}
	return out
}

func fromConsumed(consumed []*kgo.Record) []record {
	records := make([]record, len(consumed))
	for i, r := range consumed {
		records[i] = record{Offset: r.Offset, Timestamp: broker.Millis(r), Key: r.Key, Value: r.Value}
		for _, h := range r.Headers {
			records[i].Headers = append(records[i].Headers, batch.RecordHeader{Key: []byte(h.Key), Value: h.Value})
		}
	}
	return records
}

func sameRecords(t *testing.T, what string, got, want []record) {
	t.Helper()
	sameLines(t, what, describe(got), describe(want))
}

func describe(records []record) []string {
	quote := func(data []byte) string {
		if data == nil {
			return "null"
		}
		return fmt.Sprintf("%q", data)
	}
	lines := make([]string, len(records))
	for i, r := range records {
		lines[i] = fmt.Sprintf("offset %d at %d: %s = %s", r.Offset, r.Timestamp, quote(r.Key), quote(r.Value))
		for _, h := range r.Headers {
			lines[i] += fmt.Sprintf(", %q: %s", h.Key, quote(h.Value))
		}
	}
	return lines
}
