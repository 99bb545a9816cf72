package align

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
)

func logOf(t *testing.T, batches ...[]byte) *logview.Log {
	var h batch.Header
	fixture.Must(t, h.Parse(batches[0]))
	dir := t.TempDir()
	fixture.Write(t, layout.Path(dir, h.BaseOffset, layout.Log), slices.Concat(batches...))
	log, err := logview.Open(layout.Partition{Source: vfs.Host, Dir: dir}, new(evidence.LogDir))
	fixture.Must(t, err)
	return log
}

func broken(data []byte) []byte {
	data = bytes.Clone(data)
	data[len(data)-5] ^= 1
	return data
}

// walked lists the steps, with those that say the same joined.
func walked(t *testing.T, logs ...*logview.Log) string {
	var replicas []*Replica
	for _, log := range logs {
		r, err := Open(t.Context(), log)
		fixture.Must(t, err)
		replicas = append(replicas, r)
	}
	var steps []Step
	fixture.Must(t, Walk(t.Context(), replicas, func(s *Step) error {
		if n := len(steps); n > 0 && steps[n-1].To == s.From && slices.Equal(steps[n-1].Has, s.Has) {
			steps[n-1].To = s.To
		} else {
			steps = append(steps, Step{s.From, s.To, slices.Clone(s.Has)})
		}
		return nil
	}))
	text := strings.NewReplacer(fmt.Sprint(Before), "before", fmt.Sprint(Gap), "gap", fmt.Sprint(After), "after").Replace(fmt.Sprint(steps))
	for i, r := range replicas {
		text += strings.Repeat(fmt.Sprint(" damage in ", i), len(r.Damage))
	}
	return text
}

func TestWalkThreeReplicas(t *testing.T) {
	changed := batch.New(10, batch.Gzip, fixture.Records(10, 10)...)
	changed.Records[3].Value = []byte("other")
	a, b, c, other := fixture.Batch(t, 0, 10), fixture.Batch(t, 10, 10), fixture.Batch(t, 20, 10), fixture.Encode(t, changed)
	whole := logOf(t, a, b, c)
	for want, logs := range map[string][]*logview.Log{
		"[{0 30 [0]}]":     {whole},
		"[{0 30 [0 0 0]}]": {whole, logOf(t, fixture.Batch(t, 0, 25), fixture.Batch(t, 25, 5)), whole},
		"[{0 13 [0 0 0]} {13 14 [0 1 1]} {14 30 [0 0 0]}]":                                                     {logOf(t, a, other, c), whole, whole},
		"[{0 10 [0 0 0]} {10 13 [after 1 1]} {13 14 [after 1 2]} {14 20 [after 1 1]} {20 30 [after 1 after]}]": {logOf(t, a), whole, logOf(t, a, other)},
		"[{0 10 [before before 2]} {10 20 [0 before 0]} {20 30 [0 0 0]}]":                                      {logOf(t, b, c), logOf(t, c), whole},
		"[{0 10 [0 0 0]} {10 20 [0 gap gap]} {20 30 [0 0 0]}] damage in 2":                                     {whole, logOf(t, a, c), logOf(t, a, broken(b), c)},
	} {
		if got := walked(t, logs...); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func TestWalkAllocatesNothingForEachBatch(t *testing.T) {
	var batches [][]byte
	for offset := range int64(5000) {
		batches = append(batches, fixture.Batch(t, offset, 1))
	}
	log := logOf(t, batches...)
	if n := testing.AllocsPerRun(1, func() { walked(t, log, log, log) }); n > 1000 {
		t.Errorf("%v allocations", n)
	}
}

func TestHold(t *testing.T) {
	at := func(offset int64) []byte { return fixture.Batch(t, offset, 10) }
	c := logOf(t, at(0), at(10), at(30), broken(at(40)), at(50)).Read(t.Context(), logview.Reading{})
	defer c.Close()
	r := NewReader(c)
	for i, want := range []Verdict{Same, Differs, Lacks, Same, Damaged, Same, Lacks} {
		ours := at(int64(10 * i))
		if want == Differs {
			ours = fixture.Batch(t, int64(10*i), 9)
		}
		got, err := r.Hold(&fixture.Split(t, ours)[0].Header)
		if fixture.Must(t, err); got != want || r.Damaged() != (i == 4 || i == 5) {
			t.Fatalf("batch %d: verdict %d, want %d; damaged %v", i, got, want, r.Damaged())
		}
		if want == Same {
			it, _ := r.Reach(int64(10 * i))
			if data, err := r.Bytes(); err != nil || !bytes.Equal(data, ours) || !bytes.HasPrefix(fixture.Read(t, r.Path())[it.Position:], ours) {
				t.Errorf("batch %d is not where the reader says: %v", i, err)
			}
		}
	}
}
