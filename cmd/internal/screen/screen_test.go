package screen

import (
	"strings"
	"testing"

	"github.com/acarl005/stripansi"
	"github.com/fatih/color"
)

func TestTableGoesByWhatIsSeen(t *testing.T) {
	const want = "  NAME    COUNT\n  日本語      1  note\n  e       1,000\n"
	for _, colored := range []bool{false, true} {
		s := &Screen{Color: colored}
		s.Table("  ", []string{"NAME", ">COUNT", ""}, [][]string{{s.Paint("日本語", color.FgRed), "1", "note"}, {"e", s.Paint("1,000", color.Bold), ""}})
		got := stripansi.Strip(s.String())
		if colored {
			got = strings.Replace(got, "COUNT  ", "COUNT", 1) // before the empty heading's colour
		}
		if got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}
