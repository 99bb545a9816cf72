package recover

import (
	"fmt"
	"slices"
)

// choices lists the ways to mend the partition's damage, with their costs. The
// replica is first, and there is always a second.
func (p *part) choices() ([]Choice, error) {
	ranges := slices.DeleteFunc(slices.Clone(p.damage), func(d *damage) bool { return d.code == unknownFormat })
	first, last := ranges[0], ranges[len(ranges)-1]
	var force []string
	if p.Internal() {
		force = []string{"--force"}
	}

	bounds := ""
	if first.before != nil {
		bounds += fmt.Sprintf(" --from %d", first.before.BaseOffset)
	}
	if last.after != nil {
		bounds += fmt.Sprintf(" --to %d", last.after.LastOffset+1)
	}
	choices := []Choice{{
		Flag: "--from-replica", Note: "copies the missing batches from a healthy replica",
		Command: fmt.Sprintf("ssh REPLICA_HOST %s | %s", quote(command("dump", identity(p.Dir), "--format raw"+bounds)), p.recoverCommand("--from-replica", "-")),
	}}

	salvage := Choice{Flag: "--salvage", Note: "drops only the damaged bytes, leaving a gap", Command: p.recoverCommand(append([]string{"--salvage"}, force...)...)}
	heal := Choice{Flag: "--heal", Note: "corrects a flipped bit", Command: p.recoverCommand("--heal")}
	healable, whole := false, true
	for _, d := range ranges {
		healed, err := p.heal(d)
		if err != nil {
			return nil, err
		}
		salvage.lose(d)
		if n := len(healed); n == 0 || healed[n-1].Position+healed[n-1].Length < d.End() {
			heal.lose(d)
			whole = whole && d.code == tornTail
		}
		healable = healable || len(healed) > 0
	}
	if !whole {
		heal.Note, heal.Command = "corrects flipped bits, and drops the other damaged bytes", p.recoverCommand(append([]string{"--heal", "--salvage"}, force...)...)
	}
	if healable {
		choices = append(choices, heal)
	}

	truncate := Choice{
		Flag: "--truncate", Command: p.recoverCommand(append([]string{"--truncate"}, force...)...),
		Note: "drops all from the first damage on; only if a healthy replica will lead",
	}
	truncate.lose(first)
	truncate.Records, truncate.LastOffset = salvage.Records-first.recordsBefore, new(p.end()-1)
	if truncate.FirstOffset == nil && first.after != nil {
		truncate.FirstOffset = &first.after.BaseOffset
	}
	if salvage.LastOffset != nil {
		*truncate.LastOffset = max(*truncate.LastOffset, *salvage.LastOffset)
	}
	for _, s := range p.segments[slices.Index(p.segments, first.segment):] {
		r := s.scanned
		if truncate.Records += r.records; r.skipped {
			truncate.Records += r.end - s.Base - r.records
		}
		if r.maxTimestamp >= 0 && (truncate.ToTime == nil || r.maxTimestamp > *truncate.ToTime) {
			truncate.ToTime = &r.maxTimestamp
		}
	}
	return append(choices, salvage, truncate), nil
}

// lose adds a range's offsets to the cost. Ranges come in order, and neighbouring
// ones may share offsets.
func (c *Choice) lose(d *damage) {
	first, last := d.lostOffsets()
	if first == nil {
		return
	}
	if c.FirstOffset == nil {
		if c.FirstOffset = first; d.before != nil && d.before.MaxTimestamp >= 0 {
			c.FromTime = &d.before.MaxTimestamp
		}
	}
	if last != nil {
		from := *first
		if c.LastOffset != nil {
			from = max(from, *c.LastOffset+1)
		}
		c.Records, c.LastOffset = c.Records+max(*last-from+1, 0), last
	}
	if d.after != nil && d.after.MaxTimestamp >= 0 {
		c.ToTime = &d.after.MaxTimestamp
	}
}
