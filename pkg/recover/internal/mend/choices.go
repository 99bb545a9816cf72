package mend

import (
	"cmp"
	"fmt"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/batch"
)

// Choice is one way to mend a partition, with its cost.
type Choice struct {
	Flag                    string
	Records                 int64
	FirstOffset, LastOffset *int64
	FromTime, ToTime        *int64
	Note, Command           string
}

// pipe is the command that fills ranges from a replica on another host.
func (p *draft) pipe(ranges ...*check.Damage) string {
	if ranges[0].Before == nil && ranges[len(ranges)-1].After == nil { // only a directory could show whose its batches are
		return p.RecoverCommand("--from-replica", "REPLICA_DIR")
	}
	from, _, _ := ranges[0].Lost()
	if before := ranges[0].Before; before != nil {
		from = before.BaseOffset
	}
	bounds := fmt.Sprintf("--format raw --from %d", from)
	if after := ranges[len(ranges)-1].After; after != nil {
		bounds += fmt.Sprintf(" --to %d", after.LastOffset+1)
	}
	return fmt.Sprintf("ssh REPLICA_HOST %s | %s", say.Quote(say.Command("dump", p.Source.Real(p.Dir), bounds)), p.RecoverCommand("--from-replica", "-"))
}

// choices lists the ways to mend the partition's damage, with their costs, and
// picks the one to run if there is no replica. The replica is first.
func (p *draft) choices() (choices []Choice, fix string, err error) {
	ranges := slices.DeleteFunc(slices.Clone(p.Damage), func(d *check.Damage) bool { return d.Code == check.UnknownFormat })
	choices = []Choice{{Flag: "--from-replica", Note: "copies the missing batches from a healthy replica", Command: p.pipe(ranges...)}}
	inside := slices.IndexFunc(ranges, func(d *check.Damage) bool { return !d.AtAnEnd() })
	dropping := func(flags ...string) string {
		if p.Internal() && inside >= 0 {
			flags = append(flags, InternalLoss.Flag())
		}
		return p.RecoverCommand(flags...)
	}
	salvage := Choice{Flag: "--salvage", Note: "drops only the damaged bytes, leaving a gap", Command: dropping("--salvage")}
	if inside < 0 || !slices.ContainsFunc(ranges, func(d *check.Damage) bool { return d.Length > 0 }) {
		salvage.Note = "accepts the loss, and puts it on record"
	}
	heal := Choice{Flag: "--heal", Note: "corrects a flipped bit", Command: p.RecoverCommand("--heal")}
	keep := Choice{Flag: "--doubtful keep", Note: "takes the doubtful batches as this log's, and drops only the damaged bytes", Command: dropping("--salvage", "--doubtful keep")}
	healable, whole, doubts, barred := false, true, false, int64(0)
	for _, d := range ranges {
		healed, err := p.heal(d)
		if err != nil {
			return nil, "", err
		}
		if salvage.lose(d); d.Code != check.DoubtfulBatches {
			keep.lose(d)
		} else if d.Barred() {
			barred += d.Span()
		}
		if n := len(healed); n == 0 || healed[n-1].Position+healed[n-1].Length < d.End() {
			heal.lose(d)
			whole = whole && d.AtAnEnd()
		} else if hole, err := p.holeBehind(d, healed[n-1].header); err != nil {
			return nil, "", err
		} else if hole != nil {
			heal.lose(hole)
			whole = false
		}
		healable, doubts = healable || len(healed) > 0, doubts || d.Code == check.DoubtfulBatches
	}
	if !whole {
		heal.Note, heal.Command = "corrects flipped bits, and drops the other damaged bytes", dropping("--heal", "--salvage")
	}
	metadata := p.Topic == layout.MetadataTopic && inside >= 0 // from which nothing is to be dropped
	if healable && !doubts && (whole || !metadata) {
		choices = append(choices, heal)
	}
	switch {
	case metadata:
		return choices, choices[len(choices)-1].Command, nil
	case doubts:
		salvage.Flag, salvage.Note, salvage.Command = "--doubtful drop", "drops the doubtful batches too, leaving a gap", dropping("--salvage", "--doubtful drop")
		drop := salvage
		drop.Records += barred
		choices, fix = append(choices, keep, drop), "a replica would settle it: "+choices[0].Command
	default:
		choices = append(choices, salvage)
		fix = choices[1].Command
	}
	if inside == 0 { // a cut does not settle a loss before it
		choices = append(choices, p.truncation(ranges[inside], salvage, dropping("--truncate")))
	}
	return choices, fix, nil
}

// holeBehind finds the loss that a range at the end of a rolled segment hides, once it is healed up to last.
func (p *draft) holeBehind(d *check.Damage, last batch.Header) (*check.Damage, error) {
	if d.End() < d.Segment.Size || d.Segment.Ceiling == 0 {
		return nil, nil
	}
	f, err := p.Open(d.Segment)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	hole, err := f.HoleAfter(last, d.End())
	if hole == nil {
		return nil, err
	}
	behind := *d
	behind.Item, behind.Code, behind.Hole = hole.Item(d.End()), check.MissingOffsets, hole
	return &behind, err
}

// truncation is the cost of cutting the log at a range.
func (p *draft) truncation(first *check.Damage, salvage Choice, command string) Choice {
	truncate := Choice{Flag: "--truncate", Command: command, Note: "drops all from the first damage on; only if a healthy replica will lead"}
	truncate.lose(first)
	truncate.Records, truncate.LastOffset = salvage.Records-first.RecordsBefore, new(p.End()-1)
	if truncate.FirstOffset == nil && first.After != nil {
		truncate.FirstOffset = &first.After.BaseOffset
	}
	if salvage.LastOffset != nil {
		*truncate.LastOffset = max(*truncate.LastOffset, *salvage.LastOffset)
	}
	for _, s := range p.Segments[slices.Index(p.Segments, first.Segment):] {
		r := s.Reading
		if truncate.Records += r.Records; r.Skipped {
			truncate.Records += r.End - s.Base - r.Records
		}
		if r.MaxTimestamp >= 0 && (truncate.ToTime == nil || r.MaxTimestamp > *truncate.ToTime) {
			truncate.ToTime = new(r.MaxTimestamp)
		}
	}
	return truncate
}

// lose adds a range's offsets to the cost. Ranges come in order, and neighbouring
// ones may share offsets.
func (c *Choice) lose(d *check.Damage) {
	first, last := d.LostOffsets()
	if first == nil {
		return
	}
	from, to := d.Period()
	first, last, from, to = own(first), own(last), own(from), own(to)
	if c.ToTime = cmp.Or(to, c.ToTime); c.FirstOffset == nil {
		c.FirstOffset, c.FromTime = first, from
	}
	if last != nil {
		from := *first
		if c.LastOffset != nil {
			from = max(from, *c.LastOffset+1)
		}
		c.Records, c.LastOffset = c.Records+max(*last-from+1, 0), last
	}
}

// waysBack lists the ways to mend a partition of which no segment is left.
func (p *draft) waysBack(f *check.Finding) []Choice {
	choices := []Choice{{Flag: "--from-replica", Note: "copies all of it from a healthy replica", Command: p.RecoverCommand("--from-replica", "REPLICA_DIR")}}
	if p.Topic == layout.MetadataTopic || p.Gone.Aside != "" {
		return choices
	}
	accept := Choice{Flag: "--salvage", FirstOffset: f.First, LastOffset: f.Last, Note: "starts it again, empty; a healthy replica must then lead", Command: p.RecoverCommand("--salvage")}
	if f.First != nil {
		accept.Records = *f.Last - *f.First + 1
	}
	if p.Internal() && p.Absent {
		accept.Command += " " + InternalLoss.Flag()
	}
	return append(choices, accept)
}
