package crashtest

import (
	"testing"

	"logtool/pkg/internal/fixture"
)

func TestFreeNeedsNoFreeByte(t *testing.T) {
	for _, flag := range []string{" --no-undo", elsewhere} {
		disk := build(t, notTiered, full)
		before := kafkaFiles(disk)
		o := outcomeOf(t, logtool(disk, "trim "+logDir+" --free 23000"+flag+asJSON, ""))
		disk = disk.PowerCut(none)
		if fixture.Must(t, gone{{orders, 0, 200}, {other, 0, 100}}.check(t, kafkaFiles(disk))); !o.OK {
			t.Errorf("%s: %+v", flag, o)
		}
		if flag == elsewhere {
			disk.SetFree("data", 1<<20)
			logtool(disk, "undo "+logDir+elsewhere, "")
			fixture.Must(t, kafkaFiles(disk).without(marker).equal(before.without(marker)))
		}
	}
}
