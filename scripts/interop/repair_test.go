//go:build interop

package interop

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/pkg/segment/batch"
)

// repair damages or cuts a partition that a broker wrote, runs logtool on it, and
// tells the model what that may cost.
type repair struct {
	topic string
	codec kgo.CompressionCodec
	apply func(t *testing.T, m *model)
}

func TestBrokerServesWhatRepairsLeft(t *testing.T) {
	n := start(t, t.TempDir(), nil)
	var models []*model
	for _, r := range repairs {
		m := n.create(t, r.topic, nil)
		m.fill(t, n.producer(t, r.codec), 80)
		models = append(models, m)
	}
	check(t, n.Stop(t.Context()))

	for i, r := range repairs {
		t.Run(r.topic, func(t *testing.T) { r.apply(t, models[i]) })
	}
	accepted(t, n.LogDir(), models)
}

var repairs = []repair{
	{"torn-tail", kgo.NoCompression(), tearTail},
	{"zero-tail", kgo.GzipCompression(), func(t *testing.T, m *model) {
		edit(t, lastBatch(t, m).path, withZeros)
		mend(t, m)
	}},
	{"cut-at-damage", kgo.SnappyCompression(), func(t *testing.T, m *model) {
		b := innerBatch(t, m)
		b.garble(t)
		mend(t, m, "--truncate")
		m.endAt(b.first)
	}},
	{"salvaged", kgo.ZstdCompression(), func(t *testing.T, m *model) {
		b := innerBatch(t, m)
		b.garble(t)
		mend(t, m, "--salvage")
		m.lose(b.first, b.last)
	}},
	{"salvaged-edges", kgo.NoCompression(), func(t *testing.T, m *model) {
		segment := m.segments(t)[1]
		for _, b := range []stored{segment[0], segment[len(segment)-1]} {
			b.garble(t)
			m.lose(b.first, b.last)
		}
		mend(t, m, "--salvage")
	}},
	{"salvaged-hole", kgo.NoCompression(), func(t *testing.T, m *model) {
		segment := m.segments(t)[1]
		from, to := segment[2], segment[5]
		edit(t, from.path, func(data []byte) []byte {
			clear(data[from.position+from.size/2 : to.position+to.size/2])
			return data
		})
		mend(t, m, "--salvage")
		m.lose(from.first, to.last)
	}},
	{"healed-record", kgo.Lz4Compression(), healBit(100)},
	{"healed-offset", kgo.NoCompression(), healBit(5)},
	{"healed-length", kgo.NoCompression(), healBit(10)},
	{"replica-directory", kgo.GzipCompression(), func(t *testing.T, m *model) {
		replica := copyOf(t, m.dir)
		innerBatch(t, m).garble(t)
		mend(t, m, "--from-replica", replica)
	}},
	{"replica-piped", kgo.NoCompression(), func(t *testing.T, m *model) {
		raw := logtool(t, "dump", "--format", "raw", m.dir)
		innerBatch(t, m).garble(t)
		run(t, bytes.NewReader(raw), "recover", m.dir, "--from-replica", "-").exits(t, 0)
	}},
	{"segment-from-replica", kgo.NoCompression(), func(t *testing.T, m *model) {
		replica := copyOf(t, m.dir)
		loseSegment(t, m)
		lastBatch(t, m).tear(t)
		mend(t, m, "--from-replica", replica)
	}},
	{"partition-from-replica", kgo.NoCompression(), func(t *testing.T, m *model) {
		replica := copyOf(t, m.dir)
		check(t, os.RemoveAll(m.dir))
		logtool(t, "recover", m.dir, "--from-replica", replica)
	}},
	{"segment-given-up", kgo.NoCompression(), func(t *testing.T, m *model) {
		m.lose(loseSegment(t, m))
		mend(t, m, "--salvage")
	}},
	{"segments-swapped", kgo.NoCompression(), func(t *testing.T, m *model) {
		a, b := m.segments(t)[0][0].path, m.segments(t)[1][0].path
		check(t, errors.Join(os.Rename(a, a+"~"), os.Rename(b, a), os.Rename(a+"~", b)))
		mend(t, m)
	}},
	{"truncated", kgo.NoCompression(), func(t *testing.T, m *model) { truncate(t, m, innerBatch(t, m).first) }},
	{"truncated-at-roll", kgo.NoCompression(), func(t *testing.T, m *model) { truncate(t, m, m.segments(t)[1][0].first) }},
	{"truncated-to-nothing", kgo.NoCompression(), func(t *testing.T, m *model) { truncate(t, m, 0) }},
	{"split-none", kgo.NoCompression(), splitBatch},
	{"split-snappy", kgo.SnappyCompression(), splitBatch},
	{"split-zstd", kgo.ZstdCompression(), splitBatch},
	{"trimmed", kgo.NoCompression(), func(t *testing.T, m *model) {
		m.start = m.segments(t)[2][0].first
		logtool(t, "trim", m.dir, "--before", decimal(m.start+15), "--no-undo")
		m.lose(0, m.start-1)
	}},
	{"truncate-undone", kgo.NoCompression(), func(t *testing.T, m *model) {
		undone(t, m, []string{"truncate", "--to", decimal(innerBatch(t, m).first + 1), "--split-batch"})
	}},
	{"trim-undone", kgo.NoCompression(), func(t *testing.T, m *model) {
		undone(t, m, []string{"trim", "--keep", "20000"}, "--undo-dir", t.TempDir())
	}},
	{"salvage-undone-then-healed", kgo.NoCompression(), func(t *testing.T, m *model) {
		innerBatch(t, m).flip(t, 100)
		undone(t, m, []string{"recover", "--salvage"})
		mend(t, m, "--heal")
	}},
}

func TestBrokerServesWhatRecoverLeftOfACrash(t *testing.T) {
	n := start(t, t.TempDir(), nil)
	torn, appended := n.create(t, "torn", nil), n.create(t, "appended", nil)
	producer := n.producer(t, kgo.NoCompression())
	torn.fill(t, producer, 40)
	appended.fill(t, producer, 40)
	check(t, n.Kill())

	tearTail(t, torn)
	logtool(t, "recover", n.LogDir())
	more := sample(appended.end, 300)
	writeWithCommand(t, appended.dir, batch.Gzip, more)
	appended.add(more)

	check(t, n.Restart(t.Context()))
	for _, m := range []*model{torn, appended} {
		n.serves(t, m)
		n.takesMore(t, m)
	}
}

func loseSegment(t *testing.T, m *model) (first, last int64) {
	segment := m.segments(t)[1]
	removeAll(t, m.dir, strings.TrimSuffix(filepath.Base(segment[0].path), "log")+"*index")
	check(t, os.Remove(segment[0].path))
	return segment[0].first, segment[len(segment)-1].last
}

// innerBatch has batches on both sides of it, and segments too.
func innerBatch(t *testing.T, m *model) stored {
	t.Helper()
	segments := m.segments(t)
	if len(segments) < 3 {
		t.Fatalf("%s has only %d segments", m.name(), len(segments))
	}
	for _, b := range segments[1][3:] {
		if b.last-b.first > 2 {
			return b
		}
	}
	t.Fatalf("%s has no batch of several records", m.name())
	return stored{}
}

func lastBatch(t *testing.T, m *model) stored {
	t.Helper()
	batches := m.batches(t)
	return batches[len(batches)-1]
}

func withZeros(data []byte) []byte { return append(data, make([]byte, 4800)...) }

// mend runs recover on a partition that verify finds damaged.
func mend(t *testing.T, m *model, flags ...string) {
	t.Helper()
	run(t, nil, "verify", m.dir).exits(t, 1)
	logtool(t, append([]string{"recover", m.dir}, flags...)...)
}

func tearTail(t *testing.T, m *model) {
	b := lastBatch(t, m)
	b.tear(t)
	mend(t, m)
	m.endAt(b.first)
}

func healBit(at int) func(*testing.T, *model) {
	return func(t *testing.T, m *model) {
		innerBatch(t, m).flip(t, at)
		mend(t, m, "--heal")
	}
}

func truncate(t *testing.T, m *model, to int64, flags ...string) {
	t.Helper()
	logtool(t, append([]string{"truncate", m.dir, "--to", decimal(to)}, flags...)...)
	m.endAt(to)
}

func splitBatch(t *testing.T, m *model) { truncate(t, m, innerBatch(t, m).first+2, "--split-batch") }

// undone runs a command that shrinks the log, and then undo. Both get the flags.
func undone(t *testing.T, m *model, command []string, flags ...string) {
	t.Helper()
	before := contents(t, m.dir, "0*")
	flags = append(flags, m.dir)
	logtool(t, append(command, flags...)...)
	if maps.Equal(contents(t, m.dir, "0*"), before) {
		t.Fatalf("%s changed nothing", command[0])
	}
	logtool(t, append([]string{"undo"}, flags...)...)
	sameFiles(t, "after undo", contents(t, m.dir, "0*"), before)
}
