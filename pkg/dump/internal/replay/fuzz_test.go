package replay

import (
	"encoding/json"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/fixture/fuzzing"
)

// A place to resume from is refused, or is one that a run could have reached, and is saved again the same.
func FuzzMark(f *testing.F) {
	seed, err := json.Marshal(mark{Version: markVersion, Name: 1 << 63, Records: 10, Rejected: 1, Digest: 7, First: 5, Last: 20, Start: 100, End: 109, Source: "t-0"})
	fixture.Must(f, err)
	f.Add(seed)
	f.Add([]byte(`{"version":1,"records":1,"done":true}    ` + "\n"))
	f.Add([]byte(`{"version":1,"records":1,"rejected":2}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzing.Bound(t, 8, len(data))
		l := &ledger{dir: fuzzing.Dir(t, fuzzing.Files{"z.json": data})}
		marks, err := l.marks()
		if err != nil {
			return
		}
		m := marks[0]
		if m.Records <= 0 || m.Rejected < 0 || m.Rejected > m.Records {
			t.Fatalf("%+v is taken", m)
		}
		fixture.Must(t, l.save(&m))
		if marks, err = l.marks(); err != nil || len(marks) != 2 || marks[0] != m {
			t.Fatalf("%+v comes back as %+v, %v", m, marks, err)
		}
	})
}
