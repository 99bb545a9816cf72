package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/fatih/color"

	"logtool/cmd/internal/screen"
	"logtool/pkg/recover"
)

// Outcome writes what a change did. done is the verdict for a success, and
// complete is false if some of it failed.
func (r Report) Outcome(o *recover.Outcome, done string, complete bool) {
	changes := screen.Count(len(o.Actions), "change")
	remains := slices.ContainsFunc(o.Findings, func(f recover.Finding) bool { return f.Severity == recover.Error }) || len(o.Refusals) > 0
	stray := strays(o.Findings)
	if stray != "" {
		r.verdict("AT RISK", color.FgRed, stray)
	}
	switch {
	case !complete:
		r.verdict("FAILED", color.FgRed, changes+" made; the errors below say what stopped the rest")
	case o.DryRun && len(o.Actions) > 0:
		r.verdict("PLAN", color.FgYellow, changes+" to make; this dry run made none")
	case remains && o.Changed:
		r.verdict("PARTLY "+done, color.FgYellow, changes+" made; the rest needs you")
	case remains:
		r.verdict("NOT "+done, color.FgRed, "nothing was changed; it needs you")
	case len(o.Acknowledged) > 0:
		r.verdict(done+", WITH LOSS", color.FgYellow, changes+" made; acknowledged records are gone")
	case o.Changed:
		r.verdict(done, color.FgGreen, changes+" made")
	case stray == "":
		r.verdict("OK", color.FgGreen, "nothing to do")
	}
	for _, f := range o.Acknowledged[:r.limit(len(o.Acknowledged))] {
		r.Text("lost: ", f.Path+": "+f.Message, color.FgRed)
		r.fix(f.Fix)
	}
	r.more("", len(o.Acknowledged)-r.limit(len(o.Acknowledged)), "partition")
	r.paragraphs("refused: ", o.Refusals, color.FgRed)
	r.actions(o.Actions)
	r.losses(o)
	r.paragraphs("warning: ", o.Warnings, color.FgYellow)
	findings := o.Findings
	if !r.All {
		findings = slices.DeleteFunc(slices.Clone(findings), func(f recover.Finding) bool {
			return f.Severity == recover.Note && f.Code != recover.CodeOpenTransaction
		})
	}
	r.Replicas(o.Replicas)
	r.findings(findings)
	r.next(o, remains || stray != "" || !complete)
}

func (r Report) paragraphs(lead string, texts []string, attribute color.Attribute) {
	if len(texts) > 0 {
		r.Line()
	}
	for _, text := range texts[:r.limit(len(texts))] {
		r.Text(lead, text, attribute)
	}
	r.more("", len(texts)-r.limit(len(texts)), "such line")
}

func (r Report) actions(actions []recover.Action) {
	if len(actions) == 0 {
		return
	}
	// Changes to logs come first: they are what cannot be derived again.
	weight := func(a recover.Action) int { return -slices.Index([]string{".log"}, filepath.Ext(a.Path)) }
	actions = slices.Clone(actions)
	slices.SortStableFunc(actions, func(a, b recover.Action) int { return cmp.Or(weight(a)-weight(b), cmp.Compare(a.Action, b.Action)) })
	r.Line()
	for _, group := range groups(actions, func(a, b recover.Action) bool { return a.Action == b.Action && weight(a) == weight(b) }) {
		for _, alike := range groups(group[:r.limit(len(group))], func(a, b recover.Action) bool { return a.Message == b.Message }) {
			for _, a := range alike {
				r.Line(r.Paint(fmt.Sprintf("%-9s", a.Action), color.Bold), r.Paint(a.Path))
			}
			r.Text("           ", alike[0].Message)
		}
		r.more("         ", len(group)-r.limit(len(group)), "file")
	}
}

func (r Report) losses(o *recover.Outcome) {
	if len(o.Actions) == 0 {
		return
	}
	r.Line()
	if len(o.Lost) == 0 {
		if slices.ContainsFunc(o.Findings, func(f recover.Finding) bool {
			return f.Severity == recover.Error && (f.FirstOffset != nil || f.Code == recover.CodeMissingPartition)
		}) {
			r.Line("These changes remove no record, but do not mend the loss below.")
		} else {
			r.Line("No record is lost.")
		}
		return
	}
	var total int64
	for _, l := range o.Lost {
		total += l.Bytes
	}
	heading := map[bool]string{true: "To be removed", false: "Removed"}[o.DryRun] + " from the logs: " + screen.Size(total)
	if total == 0 {
		heading = "Gone from the logs:"
	}
	r.Line(r.Paint(heading, color.Bold))
	for _, l := range o.Lost[:r.limit(len(o.Lost))] {
		held := "no offsets"
		if l.FirstOffset != nil {
			held = "offsets " + screen.Span(l.FirstOffset, l.LastOffset)
		}
		r.Text("  ", fmt.Sprintf("%s: %s, %s", l.Path, screen.Count(l.Bytes, "byte"), held))
	}
	r.more("  ", len(o.Lost)-r.limit(len(o.Lost)), "range")
}

func (r Report) next(o *recover.Outcome, remains bool) {
	if !o.Changed && (!o.DryRun || len(o.Actions) == 0) {
		return
	}
	r.Line()
	switch reread := o.RereadBytes; {
	case reread != nil && *reread == 0:
		r.Text("", "The broker will re-read nothing at its next start.")
	case reread != nil:
		r.Text("", "The broker will re-read "+screen.Size(*reread)+" at its next start.")
	}
	switch {
	case o.DryRun:
		r.Text("Next: ", "run the same command without --dry-run.")
	case remains:
		r.Text("Next: ", "settle what remains above before you start the broker.")
	case len(o.NodesLeft) > 0:
		r.Text("Next: ", "start no node until every replica has been adopted into.")
	case len(o.Acknowledged) > 0:
		r.Text("Next: ", "fill from a replica, or see that one leads; then start the broker.")
	case len(o.Replicas) > 0:
		r.Text("Next: ", "start all the nodes.")
	default:
		r.Text("Next: ", "start the broker.")
	}
	for _, command := range o.Undo[:r.limit(len(o.Undo))] {
		r.Command("Undo: ", command)
	}
	r.more("      ", len(o.Undo)-r.limit(len(o.Undo)), "partition")
}

// Kept writes runs that are kept, were undone or were freed.
func (r Report) Kept(u *recover.Undone, word, none string) {
	if len(u.Runs) == 0 {
		r.Text("", none)
		return
	}
	var total int64
	var rows [][]string
	for _, k := range u.Runs {
		total += k.Bytes
		rows = append(rows, []string{r.Time(k.Time.UnixMilli(), time.DateTime), r.Paint(k.Command), fmt.Sprint(len(k.Files)), screen.Size(k.Bytes), r.Paint(cmp.Or(k.Path, k.Partition))})
	}
	r.verdict(word, color.FgGreen, screen.Count(len(u.Runs), "run")+", "+screen.Size(total))
	r.Rows("run", []string{"TIME (" + r.Zone.String() + ")", "COMMAND", ">FILES", ">SIZE", "KEPT IN"}, rows)
}
