package crashtest

import (
	"strings"
	"testing"

	"logtool/pkg/internal/layout"
)

// A partition whose logs are held back still has its indexes mended, and that run
// must not take the marker with it.
func TestRefusalKeepsTheMarker(t *testing.T) {
	badSnapshot := written(file(orders, 300, layout.Snapshot), "not a snapshot")
	for name, held := range map[string]func(builder){"snapshot": badSnapshot, "torn tail": tear, "swap": swap} {
		for _, line := range []string{recoverOrders, recoverAll, recoverOrders + " --quick --no-undo"} {
			disk := build(t, wrongIndexes, held, flip(other, 100))
			o := outcomeOf(t, logtool(disk, line+asJSON, ""))
			_, kept := disk.Tree()[marker]
			if !kept || !o.Changed || !strings.Contains(strings.Join(o.Refusals, ""), "clean-shutdown file") {
				t.Errorf("%s, %s: marker kept: %v; %+v", name, line, kept, o)
			}
		}
	}
}
