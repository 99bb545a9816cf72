package report

import (
	"fmt"
	"path/filepath"

	"github.com/fatih/color"

	"logtool/cmd/internal/screen"
	"logtool/pkg/recover"
)

func (r Report) choices(f recover.Finding) {
	r.Line()
	dir := f.Path
	if f.Code != recover.CodeMissingPartition {
		dir = filepath.Dir(dir)
	}
	r.Text("", "Ways to mend "+dir+", least loss first:", color.Bold)
	var rows [][]string
	for i, c := range f.Choices {
		rows = append(rows, []string{fmt.Sprint(i + 1), c.Flag, fmt.Sprint(c.Records), screen.Span(c.FirstOffset, c.LastOffset), r.period(c.FromTime, c.ToTime)})
	}
	r.Table("  ", []string{"", "OPTION", ">RECORDS LOST", "OFFSETS", "TIME (" + r.Zone.String() + ")"}, rows)
	for i, c := range f.Choices {
		r.Text(fmt.Sprintf("  %d  ", i+1), c.Note)
		r.Command("     ", c.Command)
	}
}

func (r Report) period(from, to *int64) string {
	const layout = "2006-01-02 15:04:05"
	switch {
	case from == nil && to == nil:
		return "-"
	case from == nil:
		return "up to " + r.Time(*to, layout)
	case to == nil:
		return "from " + r.Time(*from, layout)
	}
	first, last := min(*from, *to), max(*from, *to)
	if r.Time(first, "2006-01-02") == r.Time(last, "2006-01-02") {
		return r.Time(first, layout) + " to " + r.Time(last, "15:04:05")
	}
	return r.Time(first, "2006-01-02 15:04") + " to " + r.Time(last, "01-02 15:04")
}
