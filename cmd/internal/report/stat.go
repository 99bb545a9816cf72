package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/fatih/color"

	"logtool/cmd/internal/screen"
	"logtool/pkg/partition"
)

// Stat writes one partition by its segments, or several, largest first.
func (r Report) Stat(summaries []*partition.Summary, many bool) {
	if !many {
		r.segments(summaries[0])
		r.contents(summaries[0])
		return
	}
	summaries = slices.Clone(summaries)
	slices.SortStableFunc(summaries, func(a, b *partition.Summary) int { return cmp.Compare(b.Bytes, a.Bytes) })
	var total int64
	homes := map[string]bool{}
	for _, s := range summaries {
		total += s.Bytes
		homes[filepath.Dir(s.Path)] = true
	}
	var rows [][]string
	for _, s := range summaries[:r.atMost(tableRows, len(summaries))] {
		name := filepath.Base(s.Path)
		if len(homes) > 1 {
			name = s.Path
		}
		rows = append(rows, r.statRow(name, s.StartOffset, s.EndOffset, s.FirstTimestamp, s.MaxTimestamp, s.Bytes, summaries[0].Bytes))
	}
	r.Text("", screen.Count(len(summaries), "partition")+", "+screen.Size(total), color.Bold)
	r.statTable("PARTITION", rows)
	r.more("", len(summaries)-len(rows), "partition")

	// What hangs comes first.
	summaries = slices.DeleteFunc(summaries, func(s *partition.Summary) bool { return s.Contents == nil || s.Batches == 0 })
	slices.SortStableFunc(summaries, func(a, b *partition.Summary) int {
		return min(len(b.OpenTransactions), 1) - min(len(a.OpenTransactions), 1)
	})
	n := r.limit(len(summaries))
	for _, s := range summaries[:n] {
		r.Line()
		r.Text("", s.Path, color.Bold)
		r.contents(s)
	}
	r.more("", len(summaries)-n, "partition")
}

const tableRows = 40

// atMost is how many of n things to show.
func (r Report) atMost(limit, n int) int {
	if r.All {
		return n
	}
	return min(limit, n)
}

// Rows writes a table of things, or the start of a long one.
func (r Report) Rows(noun string, headings []string, rows [][]string) {
	n := r.atMost(tableRows, len(rows))
	r.Table("", headings, rows[:n])
	r.more("", len(rows)-n, noun)
}

func (r Report) statTable(first string, rows [][]string) {
	r.Table("", []string{first, ">START", ">END", "FROM (" + r.Zone.String() + ")", ">SPAN", ">SIZE", ""}, rows)
}

func (r Report) statRow(name string, start, end, from, to, size, largest int64) []string {
	const barWidth = 8
	span := "-"
	if from >= 0 && to >= from {
		span = age(to - from)
	}
	bar := strings.Repeat("#", int((size*barWidth+max(largest, 1)-1)/max(largest, 1)))
	return []string{r.Paint(name), fmt.Sprint(start), fmt.Sprint(end), r.Time(from, "2006-01-02 15:04"), span, screen.Size(size), r.Paint(bar, color.FgCyan)}
}

func age(millis int64) string {
	switch seconds := millis / 1000; {
	case seconds < 120:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 120*60:
		return fmt.Sprintf("%dm", seconds/60)
	case seconds < 48*3600:
		return fmt.Sprintf("%dh", seconds/3600)
	default:
		return fmt.Sprintf("%dd", seconds/86400)
	}
}

func (r Report) segments(s *partition.Summary) {
	r.Text("", s.Path, color.Bold)
	about := fmt.Sprintf("Offsets %d up to %d in %s, %s.", s.StartOffset, s.EndOffset, screen.Count(len(s.Segments), "segment"), screen.Size(s.Bytes))
	if s.LastEpoch >= 0 {
		about += fmt.Sprintf(" Last epoch %d.", s.LastEpoch)
	}
	if s.TopicID != "" {
		about += " Topic id " + s.TopicID + "."
	}
	r.Text("", about)
	var largest int64
	for _, seg := range s.Segments {
		largest = max(largest, seg.Bytes)
	}
	var rows [][]string
	n := r.atMost(tableRows, len(s.Segments))
	for i, seg := range slices.Concat(s.Segments[:n/2], s.Segments[len(s.Segments)-(n-n/2):]) { // the oldest and the newest
		if i == n/2 && n < len(s.Segments) {
			rows = append(rows, []string{"...", "", "", "", "", "", ""})
		}
		rows = append(rows, r.statRow(filepath.Base(seg.Path), seg.BaseOffset, seg.EndOffset, seg.FirstTimestamp, seg.MaxTimestamp, seg.Bytes, largest))
	}
	r.statTable("SEGMENT", rows)
	r.more("", len(s.Segments)-n, "segment")
}

func (r Report) contents(s *partition.Summary) {
	if s.Contents == nil {
		return
	}
	section := func(noun string, headings []string, n int, row func(i int) []string) {
		if n == 0 {
			return
		}
		var rows [][]string
		for i := range r.atMost(10, n) {
			rows = append(rows, row(i))
		}
		r.Line()
		r.Table("", headings, rows)
		r.more("", n-len(rows), noun)
	}
	section("codec", []string{"CODEC", ">BATCHES", ">STORED", ">UNCOMPRESSED", ">RATIO"}, len(s.Codecs), func(i int) []string {
		c := s.Codecs[i]
		return []string{c.Codec, humanize.Comma(c.Batches), screen.Size(c.Bytes), screen.Size(c.UncompressedBytes), fmt.Sprintf("%.2f", c.Ratio)}
	})
	section("producer", []string{">PRODUCER", ">EPOCH", ">RECORDS", ">LAST OFFSET", ""}, len(s.Producers), func(i int) []string {
		p := s.Producers[i]
		return []string{fmt.Sprint(p.ID), fmt.Sprint(p.Epoch), humanize.Comma(p.Records), fmt.Sprint(p.LastOffset), map[bool]string{true: "transactional"}[p.Transactional]}
	})
	section("epoch", []string{">LEADER EPOCH", ">START", ">END"}, len(s.Epochs), func(i int) []string {
		e := s.Epochs[len(s.Epochs)-1-i]
		return []string{fmt.Sprint(e.Epoch), fmt.Sprint(e.StartOffset), fmt.Sprint(e.EndOffset)}
	})
	open := s.OpenTransactions[:r.limit(len(s.OpenTransactions))]
	for _, txn := range open {
		r.Line()
		r.Text("", fmt.Sprintf("Producer %d has a transaction open since offset %d, last written %s ago. To abort it:", txn.ProducerID, txn.FirstOffset, age(txn.AgeMillis)), color.FgYellow)
		r.Command("  ", txn.Abort)
	}
	r.more("", len(s.OpenTransactions)-len(open), "open transaction")
	r.timeline(s.Timeline)
}

func (r Report) timeline(periods []partition.Period) {
	if len(periods) == 0 {
		return
	}
	levels := []rune(" ▁▂▃▄▅▆▇█")
	peak := slices.MaxFunc(periods, func(a, b partition.Period) int { return cmp.Compare(a.Records, b.Records) })
	var chart []rune
	for _, p := range periods {
		chart = append(chart, levels[(p.Records*8+max(peak.Records, 1)-1)/max(peak.Records, 1)])
	}
	r.Line()
	r.Text("", fmt.Sprintf("Records over time, at most %s in %s:", humanize.Comma(peak.Records), age(peak.To-peak.From)))
	r.Line("  |", r.Paint(string(chart), color.FgCyan), "|")
	r.Line(fmt.Sprintf("  %-*s %s", max(len(chart)-18, 0), r.Time(periods[0].From, time.DateTime), r.Time(periods[len(periods)-1].To, time.DateTime)))
}
