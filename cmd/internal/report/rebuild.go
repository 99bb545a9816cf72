package report

import (
	"fmt"
	"slices"

	"github.com/fatih/color"

	"logtool/cmd/internal/screen"
	"logtool/pkg/recover"
)

// Rebuilt writes what became of a cluster's metadata. complete is false if some of it failed.
func (r Report) Rebuilt(b *recover.Rebuilt, complete bool) {
	changes, origin := screen.Count(len(b.Actions), "change"), "the metadata log comes from "+b.Source
	if b.Built {
		origin = "the metadata log is built from the partitions"
	}
	decided := b.Built || b.Source != ""
	switch {
	case !complete:
		r.verdict("FAILED", color.FgRed, changes+" made. Start no node: mend the errors below, and run this again")
	case !decided:
		r.verdict("NOT REBUILT", color.FgRed, "it needs a decision from you")
	case b.DryRun && len(b.Actions) > 0:
		r.verdict("PLAN", color.FgYellow, origin+"; "+changes+" to make, and this dry run made none")
	case !b.OK:
		r.verdict("REBUILT, NOT READY", color.FgYellow, origin+"; the rest needs you")
	case b.Changed:
		r.verdict("REBUILT", color.FgGreen, origin+"; "+changes+" made")
	default:
		r.verdict("OK", color.FgGreen, "nothing to do; these nodes have the same metadata log")
	}
	r.copies(b)
	r.paragraphs(map[bool]string{true: "not ready: ", false: "refused: "}[decided], b.Refusals, color.FgRed)
	if r.actions(b.Actions); len(b.Lost) > 0 {
		r.losses(&b.Outcome)
	}
	all := r
	all.All = true
	all.paragraphs("warning: ", b.Warnings, color.FgYellow)
	if b.Built {
		r.built(b)
	}
	if !decided || !complete {
		return
	}
	if r.Line(); b.DryRun && len(b.Actions) > 0 {
		r.Text("Next: ", "run the same command without --dry-run.")
		return
	}
	r.Text("Next: ", "level the replicas; then start the controllers, and then the brokers.")
	r.Command("      ", b.Next)
	for _, command := range b.Undo {
		r.Command("Undo: ", command)
	}
}

func (r Report) copies(b *recover.Rebuilt) {
	var rows [][]string
	for _, c := range b.Copies {
		row := []string{fmt.Sprint(c.Node), map[bool]string{true: "voter"}[slices.Contains(b.Voters, c.Node)], c.State, "-", "-", r.Paint(c.Path)}
		if c.EndOffset > 0 {
			row[3], row[4] = fmt.Sprint(c.Epoch), fmt.Sprint(c.EndOffset)
		}
		rows = append(rows, row)
	}
	r.Line()
	r.Rows("node", []string{">NODE", "", "FOUND", ">EPOCH", ">END", "COPY"}, rows)
}

func (r Report) built(b *recover.Rebuilt) {
	var rows [][]string
	var commands []string
	for _, t := range b.Topics {
		least, most := len(t.Replicas[0]), 0
		for _, nodes := range t.Replicas {
			least, most = min(least, len(nodes)), max(most, len(nodes))
		}
		replicas := fmt.Sprint(most)
		if least < most {
			replicas = fmt.Sprintf("%d to %d", least, most)
		}
		if rows = append(rows, []string{r.Paint(t.Name), t.ID, fmt.Sprint(len(t.Replicas)), replicas}); t.Restore != "" {
			commands = append(commands, t.Restore)
		}
	}
	r.Line()
	r.Rows("topic", []string{"TOPIC", "ID", ">PARTITIONS", ">REPLICAS"}, rows)
	r.Line()
	r.Line(r.Paint("No disk knows these, so they are gone:", color.Bold))
	for _, what := range b.Unknown {
		r.Text("  - ", what)
	}
	if len(commands) == 0 {
		return
	}
	r.Line()
	r.Text("", "Topics now keep every record. Once the cluster is up, set each one's real retention and policy with --add-config. Where the brokers' defaults are right, this puts them back, and deletes what they do not retain:")
	for _, command := range commands[:r.limit(len(commands))] {
		r.Command("  ", command)
	}
	r.more("  ", len(commands)-r.limit(len(commands)), "topic")
}
