//go:build interop

package interop

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/pkg/partition"
	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
)

const (
	segmentBytes  = 16 << 10
	indexInterval = 1024
	xerialMagic   = "\x82SNAPPY\x00"
)

var codecs = []batch.Codec{batch.None, batch.Gzip, batch.Snappy, batch.LZ4, batch.Zstd}

// writers are the ways to add records to a partition.
var writers = []struct {
	name  string
	write func(t *testing.T, dir string, codec batch.Codec, records []record)
}{
	{"append", writeWithCommand},
	{"partition", writeWithPartition},
	{"segment", writeWithSegment},
}

func TestBrokerServesWhatWasWritten(t *testing.T) {
	n := start(t, t.TempDir(), nil)
	var models []*model
	for _, w := range writers {
		for _, codec := range codecs {
			models = append(models, n.create(t, fmt.Sprintf("%s-%s", w.name, codec), nil))
		}
	}
	continued := n.create(t, "continued", nil)
	continued.fill(t, n.producer(t, kgo.Lz4Compression()), 30)
	check(t, n.Stop(t.Context()))

	for i, m := range models {
		write, codec := writers[i/len(codecs)].write, codecs[i%len(codecs)]
		// The second run takes up the first one's active segment.
		for _, records := range [][]record{withLargeValue(sample(0, 700)), sample(700, 500)} {
			write(t, m.dir, codec, records)
			m.add(records)
		}
		checkCodec(t, m, codec)
		if got := len(m.segments(t)); got < 3 {
			t.Fatalf("%s has only %d segments", m.name(), got)
		}
	}
	more := sample(continued.end, 500)
	writeWithCommand(t, continued.dir, batch.Zstd, more)
	continued.add(more)
	models = append(models, continued)

	if _, err := os.Stat(filepath.Join(n.LogDir(), cleanMarker)); err != nil {
		t.Fatalf("the broker would not trust our indexes: %v", err)
	}
	// A broker hands batches on unopened, but decompresses one to find a timestamp
	// in it, as its dump tool does to print it.
	accepted(t, n.LogDir(), models)
	t.Run("Kafka's dump tool", func(t *testing.T) {
		output := dumpsLikeKafka(t, glob(t, n.LogDir(), "append-*/*.log"), "--deep-iteration", "--print-data-log")
		if got, want := strings.Count(output, "\n| offset: "), len(codecs)*len(models[0].records); got != want {
			t.Errorf("it read %d records, want %d", got, want)
		}
	})
}

// checkCodec requires the codec of every batch, and xerial framing of snappy.
func checkCodec(t *testing.T, m *model, codec batch.Codec) {
	t.Helper()
	for _, b := range m.batches(t) {
		if b.codec() != codec || codec == batch.Snappy && !bytes.HasPrefix(b.payload, []byte(xerialMagic)) {
			t.Fatalf("%s: the batch at offset %d is %s and starts with %.8q", m.name(), b.first, b.codec(), b.payload)
		}
	}
}

func writeWithCommand(t *testing.T, dir string, codec batch.Codec, records []record) {
	t.Helper()
	run(t, toJSONLines(t, records), "append", dir, "--json", "--compression", codec.String(), "--batch-bytes", "2048",
		"--segment-bytes", decimal(segmentBytes), "--index-interval-bytes", decimal(indexInterval)).exits(t, 0)
}

func writeWithPartition(t *testing.T, dir string, codec batch.Codec, records []record) {
	t.Helper()
	ctx := bounded(t)
	p, err := partition.Open(dir, partition.Config{Codec: codec, SegmentBytes: segmentBytes, IndexIntervalBytes: indexInterval})
	check(t, err)
	for some := range slices.Chunk(records, 20) {
		_, err := p.Append(ctx, some[0])
		check(t, err)
		_, err = p.AppendBatch(ctx, some[1:])
		check(t, err)
	}
	check(t, p.Shutdown(ctx))
}

func writeWithSegment(t *testing.T, dir string, codec batch.Codec, records []record) {
	t.Helper()
	logs := glob(t, dir, "*.log")
	var base int64
	_, err := fmt.Sscanf(filepath.Base(logs[len(logs)-1]), "%d.log", &base)
	check(t, err)
	active, err := segment.OpenActive(dir, base, true)
	check(t, err)
	for some := range slices.Chunk(records, 20) {
		if active.SizeBytes() > segmentBytes {
			next, err := active.Roll(some[0].Offset)
			check(t, err)
			check(t, active.Close())
			active = next
		}
		_, err := active.Append(batch.New(some[0].Offset, codec, some...), indexInterval)
		check(t, err)
	}
	check(t, active.Close())
}
