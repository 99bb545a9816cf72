package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fatih/color"

	"logtool/cmd/internal/screen"
	"logtool/pkg/dump/offsets"
)

// Offsets writes groups and their commits. The rows of one group are never cut short.
func (r Report) Offsets(result *offsets.Result, oneGroup bool) {
	heading := screen.Count(len(result.Groups), "group")
	if result.At != nil {
		heading += " at " + r.Time(*result.At, "2006-01-02 15:04:05.000 MST") + "; END and LAG go by the logs as they are now"
	}
	r.Text("", heading, color.Bold)
	r.All = r.All || oneGroup
	groups := result.Groups[:r.atMost(tableRows, len(result.Groups))]
	for _, g := range groups {
		r.Line()
		r.Text("", fmt.Sprintf("%s (%s)%s", g.Name, g.Kind, totalLag(g)), color.Bold)
		var rows [][]string
		for i, o := range slices.Concat(g.Offsets, g.Pending) {
			rows = append(rows, []string{
				r.Paint(fmt.Sprintf("%s-%d", o.Topic, o.Partition)), fmt.Sprint(o.Offset), screen.Span(o.EndOffset, o.EndOffset), screen.Span(o.Lag, o.Lag),
				r.Time(o.Timestamp, time.DateTime), r.Paint(remarks(o, i >= len(g.Offsets)), color.FgYellow),
			})
		}
		if len(rows) > 0 {
			r.Rows("partition", []string{"PARTITION", ">OFFSET", ">END", ">LAG", "COMMITTED (" + r.Zone.String() + ")", ""}, rows)
		}
	}
	r.more("", len(result.Groups)-len(groups), "group")
}

func totalLag(g offsets.Group) string {
	var total int64
	known := 0
	for _, o := range g.Offsets {
		if o.Lag != nil {
			total, known = total+max(*o.Lag, 0), known+1
		}
	}
	switch {
	case len(g.Offsets) == 0:
		return ": no offsets"
	case known == 0:
		return ""
	case known < len(g.Offsets):
		return fmt.Sprintf(": lag %d in %d of %s", total, known, screen.Count(len(g.Offsets), "partition"))
	}
	return fmt.Sprintf(": lag %d", total)
}

func remarks(o offsets.Offset, pending bool) string {
	var all []string
	switch {
	case pending:
		all = append(all, "pending")
	case o.Lag == nil:
	case *o.Lag < 0:
		all = append(all, "past the end")
	case o.Offset < *o.StartOffset:
		all = append(all, "before the start")
	}
	if o.Doubtful {
		all = append(all, "in doubt")
	}
	return strings.Join(all, ", ")
}
