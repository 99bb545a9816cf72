package logview

import (
	"fmt"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/segfile"
)

func TestGlanceAgreesWithALaterLook(t *testing.T) {
	dir := t.TempDir()
	var part []source.Entry
	for _, base := range []int64{50, 0, 10, 20, 30, 60, 40} { // in the directory's order
		times := index.Times{Base: base}
		times.Append(index.TimeEntry{Timestamp: fixture.Epoch + base, Offset: base + 9})
		switch base {
		case 10: // it names an offset of the next segment
			times.Append(index.TimeEntry{Timestamp: fixture.Epoch + 11, Offset: 20})
		case 20:
			times.Data = append(times.Data, make([]byte, index.TimeEntrySize)...)
		case 30:
			times.Data = times.Data[1:]
		}
		fixture.Write(t, layout.Path(dir, base, layout.Log), nil)
		fixture.Write(t, layout.Path(dir, base, layout.TimeIndex), times.Data)
		part = append(part, source.Entry{Name: layout.Name(base, layout.Log)})
	}
	g := newGlance(mount.Tree, dir)
	g.tell(part)
	close(g.parts)
	g.read()
	// The segments at 50 and 60 may have been the active one when their names came.
	if got := fmt.Sprint(len(g.last), g.last[0].Offset, g.last[10].Offset, g.last[40].Offset); got != "3 9 20 49" {
		t.Errorf("the glance saw %v", g.last)
	}
	l, err := OpenForTime(layout.Partition{Source: mount.Tree, Dir: dir}, new(evidence.LogDir))
	fixture.Must(t, err)
	for _, ref := range l.Segments {
		got, gotOK := g.largest(ref)
		if want, ok := segfile.IndexedLargest(ref); got != want || gotOK != ok {
			t.Errorf("at %d: %d, %t; want %d, %t", ref.Base, got, gotOK, want, ok)
		}
	}
	if fixture.Must(t, l.Relist()); l.glance != nil {
		t.Error("a glance outlives its listing")
	}
}
