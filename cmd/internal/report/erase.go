package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fatih/color"

	"logtool/cmd/internal/screen"
	"logtool/pkg/recover"
)

const offsetsShown = 8

// Erased writes what an erasure found and removed. complete is false if some of it failed.
func (r Report) Erased(e *recover.Erased, complete bool) {
	all, shown := e.Matches, r.atMost(tableRows, len(e.Matches))
	erased := slices.DeleteFunc(slices.Clone(all), func(m recover.Match) bool { return !m.Erased })
	switch {
	case !complete:
		r.verdict("FAILED", color.FgRed, matchCount(erased)+" erased; the errors below say what stopped the rest")
	case e.DryRun && len(all) > 0:
		r.verdict("FOUND", color.FgYellow, matchCount(all)+"; nothing was changed")
	case !e.OK && len(erased) > 0:
		r.verdict("PARTLY ERASED", color.FgYellow, matchCount(erased)+"; the rest needs you")
	case len(erased) < len(all):
		r.verdict("NOT ERASED", color.FgRed, matchCount(all)+"; it needs you")
	case !e.OK:
		r.verdict("UNSURE", color.FgYellow, "no record matches, but not all could be searched")
	case len(erased) > 0:
		r.verdict("ERASED", color.FgGreen, matchCount(erased))
	case e.Changed:
		r.verdict("OK", color.FgGreen, "an interrupted run was finished, and no record matches now")
	default:
		r.verdict("OK", color.FgGreen, "no record matches")
	}
	if len(all) > 0 {
		r.Line()
	}
	for _, m := range all[:shown] {
		r.Line(r.Paint(fmt.Sprintf("%-9s", m.Kind), color.Bold), r.Paint(m.Path))
		r.Text("           ", r.match(m, e.DryRun))
	}
	r.more("         ", len(all)-shown, "file")
	r.paragraphs("refused: ", e.Refusals, color.FgRed)
	r.paragraphs("not searched: ", e.Unsearched, color.FgYellow)
	r.paragraphs("warning: ", e.Warnings, color.FgYellow)
	r.Line()
	r.Line(r.Paint("Out of reach:", color.Bold))
	for _, place := range e.Unreachable {
		r.Text("  - ", place)
	}
	if e.DryRun && len(all) > 0 {
		r.Line()
		r.Text("Next: ", "stop the broker, and run the same command with --yes. That cannot be undone.")
	}
}

func matchCount(matches []recover.Match) string {
	var records, damaged int64
	for _, m := range matches {
		records, damaged = records+m.Records, damaged+m.DamagedBytes
	}
	text := screen.Count(records, "record")
	if damaged > 0 {
		text += " and " + screen.Count(damaged, "damaged byte")
	}
	return text + " in " + screen.Count(len(matches), "file")
}

func (r Report) match(m recover.Match, dryRun bool) string {
	var parts []string
	if shown := m.Offsets[:r.atMost(offsetsShown, len(m.Offsets))]; len(shown) > 0 {
		text := screen.Count(m.Records, "record") + ", at " + map[bool]string{true: "offset ", false: "offsets "}[m.Records == 1] + strings.ReplaceAll(strings.Trim(fmt.Sprint(shown), "[]"), " ", ", ")
		if more := m.Records - int64(len(shown)); more > 0 {
			text += fmt.Sprintf(" and %d more", more)
		}
		parts = append(parts, text)
	}
	if m.DamagedBytes > 0 {
		parts = append(parts, "a match in "+screen.Count(m.DamagedBytes, "damaged byte"))
	}
	if !dryRun && !m.Erased {
		parts = append(parts, "STILL THERE")
	} else if m.Kind == "undo" {
		parts = append(parts, "all that its run kept goes with it")
	}
	return strings.Join(parts, "; ")
}
