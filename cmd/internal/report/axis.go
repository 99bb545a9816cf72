package report

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/fatih/color"
)

// The marks of a drawing, from the least urgent. A cell shows the most urgent in it.
const (
	markHeld    = '='
	markShort   = '.'
	markDeposed = '~'
	markHole    = 'X'
	markFork    = '!'
	urgency     = " =.~X!"
)

var (
	markColors = map[byte]color.Attribute{markHeld: color.FgGreen, markShort: color.FgRed, markDeposed: color.FgYellow, markHole: color.FgRed, markFork: color.FgMagenta}
	markNames  = map[byte]string{markHeld: "held", markShort: "short", markDeposed: "an older leader's", markHole: "missing", markFork: "different"}
)

// track is one replica in a drawing.
type track struct {
	name, note string
	strokes    []stroke
}

// stroke marks the offsets from from up to but not including to.
type stroke struct {
	mark     byte
	from, to int64
}

func (t *track) add(mark byte, from, to int64) {
	if from < to {
		t.strokes = append(t.strokes, stroke{mark, from, to})
	}
}

// draw writes tracks over one axis of offsets, and a key to their marks.
func (r Report) draw(tracks []track) {
	const cells = 40
	var from, to int64
	width, used := 0, map[byte]bool{}
	for _, t := range tracks {
		width = max(width, utf8.RuneCountInString(t.name))
		for _, s := range t.strokes {
			if len(used) == 0 {
				from = s.from
			}
			from, to, used[s.mark] = min(from, s.from), max(to, s.to), true
		}
	}
	cell := func(offset int64) int { return min(int(float64(offset-from)/float64(to-from)*cells), cells-1) }
	for _, t := range tracks {
		marks := []byte(strings.Repeat(" ", cells))
		for _, s := range t.strokes {
			for i := cell(s.from); i <= max(cell(s.to-1), cell(s.to)-1) || i < cells && s.to == to; i++ {
				if strings.IndexByte(urgency, s.mark) > strings.IndexByte(urgency, marks[i]) {
					marks[i] = s.mark
				}
			}
		}
		var bar strings.Builder
		for _, run := range groups(marks, func(a, b byte) bool { return a == b }) {
			bar.WriteString(r.Paint(string(run), markColors[run[0]]))
		}
		r.Line("  ", r.Paint(fmt.Sprintf("%-*s", width, t.name)), " [", bar.String(), "] ", r.Paint(t.note))
	}
	var key []string
	for _, mark := range []byte(urgency[2:]) {
		if used[mark] {
			key = append(key, string(mark)+" "+markNames[mark])
		}
	}
	axis := fmt.Sprintf("%*s%-*d%*d  %s", width+4, "", cells/2, from, cells/2, to, strings.Join(key, "  "))
	r.Line(r.Paint(strings.TrimRight(axis, " "), color.Faint))
}
