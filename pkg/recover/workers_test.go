package recover_test

import (
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/recover"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/index"
)

// With workers, most small batches are counted many at once.
func TestWorkersChangeNothingInALogOfSmallBatches(t *testing.T) {
	var log []byte
	for offset := int64(0); len(log) < 9<<20; offset += 3 {
		data := fixture.Batch(t, offset, 3)
		batch.Assign(data, offset, int32(offset/30_000))
		log = append(log, data...)
	}
	sound := slices.Clone(log)
	log[len(log)/2] ^= 1
	var reports [2]*recover.Report
	var repaired [2]map[string]string
	for i := range reports {
		t.Chdir(t.TempDir())
		fixture.Write(t, layout.Name(0, layout.Log), log)
		fixture.Write(t, "leader-epoch-checkpoint", []byte("0\n2\n0 0\n2 50000\n"))
		options := recover.Options{Jobs: 1 + i}
		var err error
		reports[i], err = recover.Verify(t.Context(), []string{"."}, options)
		fixture.Must(t, err)
		fixture.Write(t, layout.Name(0, layout.Log), sound)
		_, err = recover.Recover(t.Context(), []string{"."}, recover.Repair{Options: options})
		fixture.Must(t, err)
		repaired[i] = map[string]string{}
		for _, path := range append(fixture.Glob(t, ".", "*index"), "leader-epoch-checkpoint") {
			repaired[i][filepath.Base(path)] = string(fixture.Read(t, path))
		}
	}
	if reports[0].OK || !reflect.DeepEqual(reports[0], reports[1]) {
		t.Errorf("alone: %+v\nwith workers: %+v", reports[0], reports[1])
	}
	if len(repaired[0]) != 3 || !reflect.DeepEqual(repaired[0], repaired[1]) {
		t.Errorf("the %d rebuilt files differ", len(repaired[0]))
	}
}

// A time entry is held against batches that were only counted.
func TestWorkersJudgeIndexesAlike(t *testing.T) {
	t.Chdir(t.TempDir())
	var log []byte
	for offset := int64(0); len(log) < 9<<20; offset++ {
		timestamp := fixture.Epoch + offset/100*10 - offset%7 // the largest stays for a while
		log = append(log, fixture.Encode(t, batch.New(offset, batch.None, batch.Record{Offset: offset, Timestamp: timestamp, Value: make([]byte, 200)}))...)
	}
	fixture.Write(t, layout.Name(0, layout.Log), log)
	_, err := recover.Recover(t.Context(), []string{"."}, recover.Repair{})
	fixture.Must(t, err)
	name := layout.Name(0, layout.TimeIndex)
	sound := index.Times{Data: fixture.Read(t, name)}
	verdicts := map[bool]int{}
	for n := range 24 {
		var times index.Times
		for i := range sound.Len() {
			e := sound.At(i)
			if i == sound.Len()*4/5+n { // a little too early, or named a little or much too late
				e.Timestamp, e.Offset = e.Timestamp-[]int64{1, 0, 0}[n%3], e.Offset+[]int64{1, 1, 60}[n%3]
			}
			times.Append(e)
		}
		fixture.Write(t, name, times.Data)
		alone, err1 := recover.Verify(t.Context(), []string{"."}, recover.Options{Jobs: 1})
		both, err2 := recover.Verify(t.Context(), []string{"."}, recover.Options{Jobs: 2})
		if fixture.Must(t, errors.Join(err1, err2)); !reflect.DeepEqual(alone, both) {
			t.Errorf("change %d\nalone: %+v\nwith workers: %+v", n, alone, both)
		}
		verdicts[alone.OK]++
	}
	if verdicts[true] < 4 || verdicts[false] < 16 {
		t.Errorf("the verdicts are %v", verdicts)
	}
}
