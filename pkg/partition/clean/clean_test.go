package clean_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/partition/clean"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/segfile"
)

var start = time.UnixMilli(fixture.Epoch).Add(time.Hour)

func after(days int) clean.Options {
	return clean.Options{Below: math.MaxInt64, Now: start.AddDate(0, 0, days), DeleteRetention: 24 * time.Hour}
}

// write makes a log from a sketch. "|" rolls, and each other word is a batch:
// records such as a, or a- for a tombstone, or _ for no key, between commas. A
// leading 1: names its producer, and 1t: puts it in a transaction, which 1C or 1A ends.
func write(t *testing.T, sketch string) string {
	dir := t.TempDir()
	var offset int64
	for segment := range strings.SplitSeq(sketch, "|") {
		base, batches := offset, []batch.Batch(nil)
		for word := range strings.FieldsSeq(segment) {
			b := parse(word, offset)
			batches, offset = append(batches, b), b.LastOffset+1
		}
		fixture.Write(t, layout.Path(dir, base, layout.Log), fixture.Encode(t, batches...))
	}
	return dir
}

func parse(word string, offset int64) batch.Batch {
	producer := int64(word[0] - '0')
	if kind, ends := map[string]batch.ControlType{"C": batch.Commit, "A": batch.Abort}[word[1:]]; ends {
		return fixture.Marker(producer, offset, kind)
	}
	lead, keys, produced := strings.Cut(word, ":")
	if !produced {
		keys = word
	}
	records := fixture.Records(offset, strings.Count(keys, ",")+1)
	for i, key := range strings.Split(keys, ",") {
		key, deletes := strings.CutSuffix(key, "-")
		if records[i].Key = []byte(key); key == "_" {
			records[i].Key = nil
		} else if deletes {
			records[i].Value = nil
		}
	}
	b := batch.New(offset, batch.Codec(offset%5), records...)
	if produced {
		b.ProducerID, b.ProducerEpoch, b.BaseSequence = producer, 0, 0
	}
	if produced && strings.HasSuffix(lead, "t") {
		b.Attributes |= batch.Transactional
	}
	return b
}

func refs(t *testing.T, dir string) []segfile.Ref {
	files, err := evidence.Around(vfs.Host, dir)
	fixture.Must(t, err)
	return segfile.Refs(files)
}

// compact cleans a log in place, and sketches it: each record with its offset, () for
// a bare header, and ! for a delete horizon.
func compact(t *testing.T, dir string, options clean.Options) string {
	t.Helper()
	log := refs(t, dir)
	c, err := clean.Start(t.Context(), log, options)
	fixture.Must(t, err)
	var words []string
	for i, ref := range log {
		data := fixture.Read(t, ref.Path)
		if i < c.Len() {
			var out bytes.Buffer
			result, err := c.Clean(t.Context(), i, &out)
			fixture.Must(t, err)
			if result.Bytes != int64(out.Len()) || result.Changed == bytes.Equal(data, out.Bytes()) {
				t.Errorf("segment %d: %+v for %d bytes of %d", i, result, out.Len(), len(data))
			}
			data = out.Bytes()
			fixture.Write(t, ref.Path, data)
		}
		for _, b := range fixture.Split(t, data) {
			words = append(words, sketch(t, b.Data))
		}
		words = append(words, "|")
	}
	return strings.Join(words[:len(words)-1], " ")
}

func sketch(t *testing.T, data []byte) string {
	var d batch.Decoder
	fixture.Must(t, d.Check(data))
	b, _ := d.Decode(data)
	var records []string
	for _, r := range b.Records {
		name := string(r.Key)
		if b.Attributes.Has(batch.Control) {
			name = r.ControlType().String()[:1]
		} else if r.Value == nil {
			name += "-"
		}
		if records = append(records, fmt.Sprint(name, r.Offset)); r.Timestamp != fixture.Epoch+r.Offset {
			t.Errorf("offset %d has timestamp %d", r.Offset, r.Timestamp)
		}
	}
	if len(records) == 0 {
		return fmt.Sprintf("(%d)", b.LastOffset)
	}
	return strings.Join(records, ",") + map[bool]string{true: "!"}[b.Attributes.Has(batch.DeleteHorizon)]
}

func TestRules(t *testing.T) {
	for _, c := range []struct {
		name, log string
		days      []string // after a cleaning on each
	}{
		{"the latest stays", "a,b a | c,b,d | a", []string{"a2 | c3,b4,d5 | a6"}},
		{"no key", "_,a _ b |", []string{"a1 b3 |"}},
		{"a tombstone waits", "a b | a-,c d |", []string{"b1 | a-2,c3! d4 |", "b1 | c3! d4 |"}},
		{"the last batch stays", "a a- |", []string{"a-1! |", "(1) |", "(1) |"}},
		{"a producer's last batch stays", "1:a 1:b 2:c a,b,c | 2:d", []string{"(1) a3,b4,c5 | d6"}},
		{"aborted records supersede nothing", "a 1t:a 1A b | 1t:c 1C", []string{"a0 A2 b3 | c4 C5", "a0 A2! b3 | c4 C5", "a0 b3 | c4 C5"}},
		{"a marker outlives its batches", "1t:a 1C 1t:b 1C a | ", []string{"C1 b2 C3 a4 |", "C1! b2 C3 a4 |", "b2 C3 a4 |"}},
		{"a bare header holds its marker", "1t:a 1A b |", []string{"(0) A1 b2 |", "(0) A1 b2 |", "(0) A1 b2 |"}},
		{"a producer with only a marker", "1C a |", []string{"C0! a1 |", "(0) a1 |"}},
		{"a marker in the active segment", "a 1t:a b | 1A", []string{"a0 (1) b2 | A3"}},
		{"an open transaction", "a a b | b 1t:a | b |", []string{"a1 b2 | b3 a4 | b5 |"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := write(t, c.log)
			for day, want := range c.days {
				if got := compact(t, dir, after(day)); got != want {
					t.Fatalf("day %d: got %s, want %s", day, got, want)
				}
			}
		})
	}
}

func TestOptions(t *testing.T) {
	with := func(change func(*clean.Options)) clean.Options {
		o := after(0)
		change(&o)
		return o
	}
	for want, options := range map[string]clean.Options{
		"a0 a1 | a2 a3 | a4 a5 |":  {},
		"(0) a1 | a2 a3 | a4 a5 |": with(func(o *clean.Options) { o.Below = 3 }),
		"(0) (1) | a3 | a4 a5 |":   with(func(o *clean.Options) { o.MinLag = time.Hour - 4*time.Millisecond }),
		"(1) | | a5 |": with(func(o *clean.Options) {
			o.Snapshot.Offset, o.Snapshot.Claims = 6, []checkpoint.Producer{{ID: 2}}
		}),
	} {
		if got := compact(t, write(t, "1:a 2:a | a a | a a |"), options); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	dir := write(t, "a a- b |")
	compact(t, dir, after(0))
	if got := compact(t, dir, with(func(o *clean.Options) { o.Now = start.Add(24*time.Hour - time.Millisecond) })); got != "a-1! b2 |" {
		t.Errorf("just before the horizon: %s", got)
	}
}

func TestAnAbortStaysIndexedWhileItHasBatches(t *testing.T) {
	dir := write(t, "1t:a 1A 1A 1t:b 1C |")
	var old, want index.Aborts
	want.Append(index.Abort{ProducerID: 1, LastOffset: 1, LastStableOffset: 2})
	old.Append(want.At(0))
	old.Append(index.Abort{ProducerID: 1, LastOffset: 2, LastStableOffset: 3})
	fixture.Write(t, layout.Path(dir, 0, layout.TxnIndex), old.Data)
	c, err := clean.Start(t.Context(), refs(t, dir), after(0))
	fixture.Must(t, err)
	if result, err := c.Clean(t.Context(), 0, io.Discard); err != nil || !bytes.Equal(result.Aborts.Data, want.Data) || result.Removed != 1 {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestLittleMemoryGivesTheSameLog(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var log, want []string
	latest, keys := map[int]int{}, make([]int, 2500)
	for offset := range keys {
		keys[offset] = random.IntN(200)
		latest[keys[offset]] = offset
		log = append(log, fmt.Sprint("k", keys[offset], "."), ",")
		if offset%500 == 499 {
			log[len(log)-1] = " | "
		} else if random.IntN(100) == 0 {
			log[len(log)-1] = " "
		}
	}
	for offset, key := range keys {
		if latest[key] == offset {
			want = append(want, fmt.Sprint("k", key, ".", offset))
		}
	}
	for _, memory := range []int64{0, 1 << 10, 3000} {
		options := after(0)
		options.Memory = memory
		got := strings.FieldsFunc(compact(t, write(t, strings.Join(log, "")), options), func(r rune) bool { return strings.ContainsRune(" ,|", r) })
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("with %d bytes: got %v, want %v", memory, got, want)
		}
	}
}

func TestDamage(t *testing.T) {
	dir := write(t, "a a | a")
	tear := func(base int64) {
		path := layout.Path(dir, base, layout.Log)
		data := fixture.Read(t, path)
		fixture.Write(t, path, data[:len(data)-1])
	}
	tear(2)
	c, err := clean.Start(t.Context(), refs(t, dir), after(0))
	if err != nil || c.Len() != 1 {
		t.Fatalf("a torn active segment: %v", err)
	}
	tear(0)
	_, cleanErr := c.Clean(t.Context(), 0, io.Discard)
	_, startErr := clean.Start(t.Context(), refs(t, dir), after(0))
	for _, err := range []error{cleanErr, startErr} {
		if _, damaged := errors.AsType[*batch.CorruptionError](err); !damaged {
			t.Errorf("a torn rolled segment: %v", err)
		}
	}
}
