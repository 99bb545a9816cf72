package mend

import (
	"fmt"
	"slices"

	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/say"
)

// Choice is one way to mend a partition, with its cost.
type Choice struct {
	Flag                    string
	Records                 int64
	FirstOffset, LastOffset *int64
	FromTime, ToTime        *int64
	Note, Command           string
}

// choices lists the ways to mend the partition's damage, with their costs. The
// replica is first, and there is always a second.
func (p *draft) choices() ([]Choice, error) {
	ranges := slices.DeleteFunc(slices.Clone(p.Damage), func(d *check.Damage) bool { return d.Code == check.UnknownFormat })
	first, last := ranges[0], ranges[len(ranges)-1]
	var force []string
	if p.Internal() {
		force = []string{"--force"}
	}

	bounds := ""
	if first.Before != nil {
		bounds += fmt.Sprintf(" --from %d", first.Before.BaseOffset)
	}
	if last.After != nil {
		bounds += fmt.Sprintf(" --to %d", last.After.LastOffset+1)
	}
	choices := []Choice{{
		Flag: "--from-replica", Note: "copies the missing batches from a healthy replica",
		Command: fmt.Sprintf("ssh REPLICA_HOST %s | %s", say.Quote(say.Command("dump", p.Source.Real(p.Dir), "--format raw"+bounds)), p.RecoverCommand("--from-replica", "-")),
	}}

	salvage := Choice{Flag: "--salvage", Note: "drops only the damaged bytes, leaving a gap", Command: p.RecoverCommand(append([]string{"--salvage"}, force...)...)}
	heal := Choice{Flag: "--heal", Note: "corrects a flipped bit", Command: p.RecoverCommand("--heal")}
	healable, whole := false, true
	for _, d := range ranges {
		healed, err := p.heal(d)
		if err != nil {
			return nil, err
		}
		salvage.lose(d)
		if n := len(healed); n == 0 || healed[n-1].Position+healed[n-1].Length < d.End() {
			heal.lose(d)
			whole = whole && d.Code == check.TornTail
		}
		healable = healable || len(healed) > 0
	}
	if !whole {
		heal.Note, heal.Command = "corrects flipped bits, and drops the other damaged bytes", p.RecoverCommand(append([]string{"--heal", "--salvage"}, force...)...)
	}
	if healable {
		choices = append(choices, heal)
	}

	truncate := Choice{
		Flag: "--truncate", Command: p.RecoverCommand(append([]string{"--truncate"}, force...)...),
		Note: "drops all from the first damage on; only if a healthy replica will lead",
	}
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
	return append(choices, salvage, truncate), nil
}

// lose adds a range's offsets to the cost. Ranges come in order, and neighbouring
// ones may share offsets.
func (c *Choice) lose(d *check.Damage) {
	first, last := d.LostOffsets()
	if first == nil {
		return
	}
	if c.FirstOffset == nil {
		if c.FirstOffset = first; d.Before != nil && d.Before.MaxTimestamp >= 0 {
			c.FromTime = &d.Before.MaxTimestamp
		}
	}
	if last != nil {
		from := *first
		if c.LastOffset != nil {
			from = max(from, *c.LastOffset+1)
		}
		c.Records, c.LastOffset = c.Records+max(*last-from+1, 0), last
	}
	if d.After != nil && d.After.MaxTimestamp >= 0 {
		c.ToTime = &d.After.MaxTimestamp
	}
}
