package rescue

import (
	"fmt"
	"reflect"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/fixture/fuzzing"
)

// What is taken of a copy's state lies within its files, and stays when the next run has cut off the rest.
func FuzzState(f *testing.F) {
	f.Add(`{"name":"a/0.log","size":9000,"mod_time":"2026-01-01T00:00:00Z","done":8192,"gaps":[[4096,4096]]}` + "\n" + `{"name":"b","gaps":[[0,0]]}` + "\n" + lastLine)
	f.Add(`{"name":"a","size":2,"done":1}` + "\n" + `{"name":"a","size":2,"done":2}` + "\n" + `{"na`)
	f.Add(`{"name":"a","size":9,"done":8,"gaps":[[1,2]]}` + "\n")
	f.Fuzz(func(t *testing.T, lines string) {
		fuzzing.Bound(t, 8, len(lines))
		data := append(fmt.Appendf(nil, heading, "origin"), lines...)
		read := func(data []byte) (*state, error) {
			return load(fuzzing.Dir(t, fuzzing.Files{stateFile: data, "a": nil}), "origin")
		}
		s, err := read(data)
		if err != nil {
			return
		}
		for _, p := range s.files {
			for _, gap := range append(p.Gaps, [2]int64{0, p.Done}) {
				if gap[0] < 0 || gap[1] < 0 || gap[0] > p.Size || gap[1] > p.Size-gap[0] {
					t.Fatalf("%+v is taken", p)
				}
			}
		}
		again, err := read(data[:s.sound])
		if fixture.Must(t, err); again.sound != s.sound || !reflect.DeepEqual(again.files, s.files) {
			t.Fatalf("%+v is cut to %+v", s, again)
		}
	})
}
