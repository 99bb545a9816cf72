package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fatih/color"

	"logtool/cmd/internal/screen"
	"logtool/pkg/recover"
)

// origins words where a setting is made, in the order in which they overrule each other.
var origins = []struct{ name, words string }{
	{"topic", "set on the topic"}, {"broker", "set on this broker"}, {"cluster", "set for the cluster"},
	{"file", "in server.properties"}, {"default", "Kafka's default"}, {"assumed", "assumed"},
}

// Retention writes why the largest partitions are not smaller.
func (r Report) Retention(usages []recover.Usage) {
	var total, overdue int64
	assumed := false
	for _, u := range usages {
		total += u.Bytes
		assumed = assumed || slices.ContainsFunc(u.Settings, func(s recover.Setting) bool { return s.Origin == "assumed" })
		if i := slices.IndexFunc(u.Reasons, func(why recover.Reason) bool { return why.Code == "overdue" }); i >= 0 {
			overdue += u.Reasons[i].Bytes
		}
	}
	heading := screen.Count(len(usages), "partition") + ", " + screen.Size(total)
	if overdue > 0 {
		heading += ", of which retention lets " + screen.Size(overdue) + " go"
	}
	r.Text("", heading, color.Bold)
	if assumed {
		r.Text("", "What is set only in server.properties is not on this disk, so Kafka's defaults are assumed. To be sure, name that file with --server-properties.", color.FgYellow)
	}
	const largest = 10
	n, hidden := r.atMost(largest, len(usages)), 0
	for i, u := range usages {
		if i < n || u.Damaged {
			r.usage(u)
		} else {
			hidden++
		}
	}
	if hidden > 0 {
		r.Line()
	}
	r.more("", hidden, "partition")
}

func (r Report) usage(u recover.Usage) {
	r.Line()
	r.Text("", u.Path+": "+screen.Size(u.Bytes), color.Bold)
	for _, origin := range origins {
		var pairs []string
		for _, s := range u.Settings {
			if s.Origin == origin.name {
				pairs = append(pairs, s.Name+"="+s.Value)
			}
		}
		if pairs != nil {
			r.Text("  "+origin.words+": ", strings.Join(pairs, " "), color.Faint)
		}
	}
	const indent = "           "
	for _, why := range u.Reasons {
		lead := fmt.Sprintf("%9s  ", screen.Size(why.Bytes))
		if why.Bytes == 0 {
			lead = indent
		}
		if why.Fix == "" {
			r.Text(lead, why.Message+".")
		} else {
			r.Text(lead, why.Message+":")
			r.Command(indent, why.Fix)
		}
	}
}

// Freed writes what a trim takes from each partition, most first.
func (r Report) Freed(lost []recover.Loss) {
	type share struct {
		dir                    string
		segments, bytes, start int64
	}
	var shares []share
	for _, l := range lost {
		if dir := filepath.Dir(l.Path); len(shares) == 0 || shares[len(shares)-1].dir != dir {
			shares = append(shares, share{dir: dir})
		}
		s := &shares[len(shares)-1]
		if s.segments, s.bytes = s.segments+1, s.bytes+l.Bytes; l.LastOffset != nil {
			s.start = max(s.start, *l.LastOffset+1)
		}
	}
	slices.SortStableFunc(shares, func(a, b share) int { return cmp.Compare(b.bytes, a.bytes) })
	var rows [][]string
	for _, s := range shares {
		rows = append(rows, []string{r.Paint(s.dir), fmt.Sprint(s.segments), screen.Size(s.bytes), fmt.Sprint(s.start)})
	}
	if len(rows) > 0 {
		r.Line()
		r.Rows("partition", []string{"PARTITION", ">SEGMENTS", ">SIZE", ">NEW START"}, rows)
	}
}
