// Package report lays out the commands' results for someone tired: the verdict
// first, then the worst, with like things grouped.
package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/fatih/color"

	"logtool/cmd/internal/screen"
	"logtool/pkg/recover"
)

// Report writes to a screen.
type Report struct {
	*screen.Screen
	All bool // list every finding and action, not the first few of a kind
}

const shown = 3

var severityColors = map[recover.Severity]color.Attribute{recover.Error: color.FgRed, recover.Warning: color.FgYellow, recover.Note: color.FgBlue}

func those(findings []recover.Finding, keep func(*recover.Finding) bool) (kept []*recover.Finding) {
	for i := range findings {
		if keep(&findings[i]) {
			kept = append(kept, &findings[i])
		}
	}
	return kept
}

func tally(findings []recover.Finding) string {
	var parts []string
	for _, severity := range []recover.Severity{recover.Error, recover.Warning, recover.Note} {
		if n := len(those(findings, func(f *recover.Finding) bool { return f.Severity == severity })); n > 0 {
			parts = append(parts, screen.Count(n, string(severity)))
		}
	}
	return strings.Join(parts, ", ")
}

func (r Report) verdict(word string, attribute color.Attribute, rest string) {
	start := r.Len()
	r.Text(word+": ", rest)
	text := string(r.Bytes()[start+len(word):])
	r.Truncate(start)
	r.WriteString(r.Paint(word, attribute, color.Bold) + text)
}

// Verify writes the result of a check. complete is false if some of it failed.
func (r Report) Verify(v *recover.Report, complete bool) {
	switch found := tally(v.Findings); {
	case !complete:
		r.verdict("INCOMPLETE", color.FgRed, strings.TrimSuffix("not everything could be read; in the rest: "+found, "; in the rest: "))
	case atRisk(v.Replicas) != "" && !v.OK:
		r.verdict("AT RISK", color.FgRed, strings.TrimPrefix(strays(v.Findings)+"; ", "; ")+atRisk(v.Replicas)+"; "+found)
	case strays(v.Findings) != "":
		r.verdict(map[bool]string{true: "AT RISK", false: "DAMAGED"}[v.OK], color.FgRed, strays(v.Findings)+"; "+found)
	case !v.OK:
		r.verdict("DAMAGED", color.FgRed, found)
	case found == "" && v.Depth == recover.Quick:
		r.verdict("OK", color.FgGreen, "nothing is wrong in what a quick check reads")
	case found == "":
		r.verdict("OK", color.FgGreen, "nothing is wrong")
	default:
		r.verdict("OK", color.FgGreen, "no errors, "+found)
	}
	r.Text("", fmt.Sprintf("A %s check of %s: %s, %s, %s, %s.", v.Depth, screen.Count(v.Partitions, "partition"),
		screen.Count(v.Segments, "segment"), screen.Count(v.Batches, "batch"), screen.Count(v.Records, "record"), screen.Size(v.Bytes)))
	r.Replicas(v.Replicas)
	r.findings(v.Findings)
}

// groups splits a list into stretches whose neighbours are alike.
func groups[T any](list []T, alike func(a, b T) bool) (out [][]T) {
	for len(list) > 0 {
		n := 1
		for n < len(list) && alike(list[0], list[n]) {
			n++
		}
		out, list = append(out, list[:n]), list[n:]
	}
	return out
}

func (r Report) limit(n int) int {
	if r.All || n <= shown+1 {
		return n
	}
	return shown
}

func (r Report) more(indent string, n int, noun string) {
	if n > 0 {
		r.Line(indent, r.Paint(fmt.Sprintf("and %s (--all lists them)", screen.Count(n, "more "+noun)), color.Faint))
	}
}

// findings writes the errors, the decisions that they need, and then the rest.
func (r Report) findings(findings []recover.Finding) {
	undecided := those(findings, func(f *recover.Finding) bool { return f.Choices != nil })
	for _, level := range groups(findings, func(a, b recover.Finding) bool { return a.Severity == b.Severity }) {
		for _, group := range groups(level, func(a, b recover.Finding) bool { return a.Code == b.Code }) {
			r.group(group)
		}
		n := len(undecided)
		if !r.All {
			n = min(n, 2)
		}
		for _, f := range undecided[:n] {
			r.choices(*f)
		}
		r.more("", len(undecided)-n, "such table")
		undecided = nil
	}
}

// group writes findings of one code and severity.
func (r Report) group(group []recover.Finding) {
	first, count := group[0], ""
	if len(group) > 1 {
		count = fmt.Sprintf(" (%d)", len(group))
	}
	r.Line()
	r.Line(r.Paint(string(first.Severity), severityColors[first.Severity], color.Bold), " ", r.Paint(first.Code, color.Bold), count)
	files := groups(group, func(a, b recover.Finding) bool { return a.Path == b.Path })
	n := r.limit(len(files))
	if first.Code == recover.CodeSetAside {
		n = r.atMost(listed, len(files))
	} else if first.Severity == recover.Note && !r.All {
		n = 1
	}
	var brokers []string
	for _, file := range files[:n] {
		r.Line("  ", r.Paint(file[0].Path))
		r.picture(file)
		for _, f := range file[:r.limit(len(file))] {
			r.Text("    ", describe(f))
			if !slices.Contains(brokers, f.Broker) {
				brokers = append(brokers, f.Broker)
			}
		}
		r.more("    ", len(file)-r.limit(len(file)), "place")
	}
	r.more("  ", len(files)-n, "file")
	for _, does := range brokers {
		r.Text("  broker: ", does)
	}
	fixes := fixesOf(group)
	if first.Severity == recover.Note && !r.All {
		fixes = fixes[:1]
	}
	for _, fix := range fixes[:r.limit(len(fixes))] {
		if strings.Contains(fix, " --salvage") && strings.HasPrefix(fix, "logtool ") {
			fix = "with a healthy replica, see below. Without one: " + fix
		}
		r.fix(fix)
	}
	r.more("  ", len(fixes)-r.limit(len(fixes)), "command")
}

// fix wraps advice, and puts a command that ends it on a line of its own.
func (r Report) fix(fix string) {
	for _, program := range []string{"ssh ", "logtool ", "kafka-transactions.sh ", "chown ", "chmod ", "mv ", "rmdir "} {
		if strings.HasPrefix(fix, program) {
			r.Command("  fix:    ", fix)
			return
		}
		if advice, command, found := strings.Cut(fix, ": "+program); found {
			r.Text("  fix:    ", advice+":")
			r.Command("          ", program+command)
			return
		}
	}
	r.Text("  fix:    ", fix)
}

// plainFix is a recover of one partition with no decision in it.
var plainFix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^logtool recover ([^ ']+)((?: --allow stale-marker)?)$`)
})

// fixesOf lists a group's fixes, each once. Plain ones for several partitions of
// a directory become one for the directory.
func fixesOf(group []recover.Finding) (fixes []string) {
	firstIn, seen := map[string]int{}, map[string]bool{}
	for _, f := range group {
		if seen[f.Fix] {
			continue
		}
		seen[f.Fix] = true
		if match := plainFix().FindStringSubmatch(f.Fix); match != nil && filepath.Dir(f.Path) != filepath.Clean(match[1]) == (f.Code == recover.CodeCheckpointWrong) {
			parent := filepath.Dir(match[1])
			if i, found := firstIn[parent]; found {
				fixes[i] = "logtool recover " + parent + cmp.Or(match[2], plainFix().FindStringSubmatch(fixes[i])[2])
				continue
			}
			firstIn[parent] = len(fixes)
		}
		fixes = append(fixes, f.Fix)
	}
	return fixes
}

func describe(f recover.Finding) string {
	var where []string
	if f.Position != nil && f.Length != nil {
		where = append(where, fmt.Sprintf("%s at position %d", screen.Count(*f.Length, "byte"), *f.Position))
		if f.FirstOffset != nil {
			where = append(where, "offsets "+screen.Span(f.FirstOffset, f.LastOffset))
		}
		return strings.Join(where, ", ") + ": " + f.Message
	}
	return f.Message
}

// picture shows where a segment's intact and damaged bytes lie.
func (r Report) picture(file []recover.Finding) {
	const cells = 56
	size := file[0].FileBytes
	if size == 0 {
		return
	}
	marks := []byte(strings.Repeat("=", cells))
	for _, f := range file {
		for i := *f.Position * cells / size; i <= min((*f.Position+*f.Length-1)*cells/size, cells-1); i++ {
			marks[i] = 'X'
		}
	}
	var bar strings.Builder
	for _, run := range groups(marks, func(a, b byte) bool { return a == b }) {
		bar.WriteString(r.Paint(string(run), map[byte]color.Attribute{'=': color.FgGreen, 'X': color.FgRed}[run[0]]))
	}
	r.Line("    [", bar.String(), "] ", screen.Size(size))
}
