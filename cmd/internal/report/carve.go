package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/fatih/color"

	"logtool/cmd/internal/screen"
	"logtool/pkg/recover"
)

const shownPieces = 12

// Carved lays out what carve found.
func (r Report) Carved(c *recover.Carved, image string) {
	var records, size int64
	for _, p := range c.Pieces {
		records, size = records+p.Records, size+p.Bytes
	}
	switch {
	case len(c.Pieces) > 0:
		r.Text("", fmt.Sprintf("CARVED: %s with %s, %s", screen.Count(len(c.Pieces), "piece"), screen.Count(records, "record"), screen.Size(size)), color.Bold, color.FgGreen)
	case c.Live > 0:
		r.Text("", "NOTHING FOUND: the live files hold every batch on "+image+".", color.Bold, color.FgRed)
	default:
		r.Text("", "NOTHING FOUND: "+image+" holds no batch of a log. It may be the wrong device, or encrypted, compressed or trimmed.", color.Bold, color.FgRed)
	}
	for i, p := range c.Pieces {
		if r.Line(); i == shownPieces && !r.All {
			r.Text("", fmt.Sprintf("and %s (--all lists them)", screen.Count(len(c.Pieces)-i, "smaller piece")))
			break
		}
		r.piece(&p)
	}
	var deleted, left, notes []string
	for _, t := range c.Topics {
		if t.Deleted {
			deleted = append(deleted, cmp.Or(t.Name, t.ID))
		}
	}
	for i, n := range []int64{c.Live, c.Duplicate, c.Nested} {
		if n > 0 {
			left = append(left, screen.Size(n)+[]string{" in live files", " of duplicates", " inside records"}[i])
		}
	}
	if len(deleted) > 0 {
		notes = append(notes, "Deleted, says the metadata log: "+r.few(deleted))
	}
	if len(left) > 0 {
		notes = append(notes, "Left out: "+strings.Join(left, ", "))
	}
	if c.Joined+c.Torn > 0 {
		notes = append(notes, fmt.Sprintf("Split batches: %d joined, %d lost", c.Joined, c.Torn))
	}
	for _, warning := range c.Warnings {
		notes = append(notes, "Warning: "+warning)
	}
	if len(c.Pieces) > 0 {
		notes = append(notes, "Next: check with logtool dump whose each piece is, and logtool adopt it into a new topic.")
	}
	for i, note := range notes {
		if i == 0 {
			r.Line()
		}
		r.Text("", note)
	}
}

func (r Report) piece(p *recover.Piece) {
	title := p.Path
	if p.Topic != "" {
		how := map[string]string{"live-files": "%s-%d, by its live files", "content": "%s-%d, by its records", "checkpoint": "probably %s-%d, by a checkpoint"}
		title += ": " + fmt.Sprintf(how[p.Witness], p.Topic, *p.Partition)
	}
	r.Text("", title, color.Bold)
	r.Text("  offsets ", fmt.Sprintf("%s, %s, %s", screen.Span(&p.FirstOffset, &p.LastOffset), screen.Count(p.Records, "record"), screen.Size(p.Bytes)))
	r.Text("  time    ", r.Time(p.FromTimestamp, time.DateTime)+" to "+r.Time(p.ToTimestamp, time.DateTime+" MST"))
	var gaps []string
	for _, gap := range p.Gaps {
		gaps = append(gaps, screen.Span(&gap.FirstOffset, &gap.LastOffset))
	}
	if len(gaps) > 0 {
		r.Text("  gaps    ", screen.Count(p.Missing, "offset")+": "+r.few(gaps))
	}
	if s := p.Sample; s != nil {
		r.Line("  sample  ", r.Paint(strings.TrimSpace(fmt.Sprintf("%.20s %.48s", s.Key, s.Value))))
	}
}

// few lists the first of many names.
func (r Report) few(names []string) string {
	if len(names) > 2*shown && !r.All {
		return strings.Join(names[:2*shown], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}
