package recover_test

import (
	"os"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/recover"
)

// Damage at a file's start can make another name look better. The right one must stay.
func TestDamageIsNotTakenForAWrongName(t *testing.T) {
	for name, harm := range map[string]func(*world){
		"records were deleted up to an offset inside it": func(w *world) {
			w.eachOf(0, func(path, _ string) { w.remove(path) })
			w.remove(w.file(0, ".snapshot"))
			w.remove(w.file(0, ".index"))
			w.remove(w.file(0, ".timeindex"))
			w.write(w.in("leader-epoch-checkpoint"), "0\n3\n0 200\n2 290\n4 695\n")
			w.write(w.top("log-start-offset-checkpoint"), "0\n1\norders 0 200\n")
			w.edit(w.file(0, ".log"), func(data []byte) []byte { clear(data[:4096]); return data })
		},
		"it is small, and a page of a deleted segment fills it": func(w *world) {
			page := fixture.Read(w, w.file(0, ".log"))[:4000]
			w.eachOf(0, func(path, _ string) { w.remove(path) })
			fixture.Must(w, os.Truncate(w.file(-1, ".index"), 0))
			fixture.Must(w, os.Truncate(w.file(-1, ".timeindex"), 0))
			fixture.Write(w, w.file(-1, ".log"), page)
		},
	} {
		w := newWorld(t, orders)
		harm(w)
		report := w.verify(recover.Full)
		for _, f := range report.Findings {
			if f.Code == recover.CodeSegmentMisnamed {
				t.Errorf("%s: %s: %s", name, f.Path, f.Message)
			}
		}
		if report.OK {
			t.Errorf("%s: the damage is not found", name)
		}
	}
}
