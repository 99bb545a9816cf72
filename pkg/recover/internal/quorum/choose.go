package quorum

import (
	"fmt"
	"slices"
	"strings"

	"logtool/pkg/partition/kraft"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/recover/internal/say"
)

const fromPartitions = "--from-partitions"

// choose picks the source, or none if the log is to be built. Nodes that are
// started without their logs begin a new one, whose epochs say nothing: so a copy
// is first held against the topics that the others and the disks know.
func (d *Decision) choose() error {
	stored := map[string]bool{}
	for _, h := range d.holdings {
		stored[h.id] = stored[h.id] || h.End > 0
	}
	var whole, broken []*Copy
	for _, c := range d.bestFirst() {
		switch {
		case c.State == None || c.State == Built:
		case c.image == nil:
			broken = append(broken, c)
		case len(c.image.Topics)+len(c.image.Deleted) == 0 && c.image.Complete && len(d.holdings) > 0:
			c.State = Other
		default:
			whole = append(whole, c)
		}
	}
	if d.FromPartitions {
		return nil
	}
	if d.From != "" {
		i := slices.IndexFunc(whole, func(c *Copy) bool { return c.home.Source.Real(c.home.Path) == d.From })
		if i < 0 {
			return fmt.Errorf("--from: %s is not one of the directories given that hold a whole copy of the metadata log", d.From)
		}
		d.Source = whole[i]
	}
	for _, c := range whole {
		if c != d.Source && slices.ContainsFunc(whole, func(o *Copy) bool { return misses(c.image, o.image, stored) }) {
			c.State = Other
		} else if d.Source == nil {
			d.Source = c
		}
	}
	switch {
	case d.Source != nil:
		return d.catchUp(broken)
	case len(whole) > 0:
		d.refuseFork(whole)
	case len(broken) > 0:
		d.refuse(fmt.Sprintf("%s: is damaged, and no other copy mends it; %s shows where. Give the directories of more nodes; or to give up the ACLs and settings in it, add %s",
			broken[0].dir(), say.Command("verify", broken[0].dir()), fromPartitions))
	}
	return nil
}

func knows(image *kraft.Image, topic, id string) bool {
	_, deleted := image.Deleted[id]
	return deleted || image.TopicID(topic) == id
}

// misses reports whether a log cannot be the other's successor: it has never heard
// of a topic of the other's that has records; or of any at all, and has no records itself.
func misses(image, other *kraft.Image, stored map[string]bool) bool {
	unheard, empty := 0, true
	for _, topic := range image.Topics {
		empty = empty && !stored[topic.ID]
	}
	for name, topic := range other.Topics {
		if image.Complete && !knows(image, name, topic.ID) {
			if unheard++; stored[topic.ID] || empty && unheard == len(other.Topics) {
				return true
			}
		}
	}
	return false
}

func (d *Decision) refuseFork(copies []*Copy) {
	var choices []string
	for _, c := range copies {
		choices = append(choices, fmt.Sprintf("--from %s (%s, to offset %d)", say.QuotePath(c.home.Path), say.Plural(int64(len(c.image.Topics)), "topic"), c.End))
	}
	d.refuse("the copies are of different histories, each with topics that another has never had: nodes were started without their logs. Choose with " + strings.Join(choices, " or "))
}

// catchUp takes from damaged copies what they have beyond the source's end.
func (d *Decision) catchUp(broken []*Copy) error {
	for _, c := range broken {
		if c.compare(d.Source.Reach) <= 0 {
			continue
		}
		filled := *d.Source
		if err := filled.fill(c); err != nil {
			return err
		} else if filled.image != nil {
			*d.Source = filled
		}
		if c.compare(d.Source.Reach) > 0 {
			d.risk(mend.StaleMetadata, fmt.Sprintf("%s: goes on to offset %d in epoch %d, but is damaged beyond mending, and the best whole copy ends at offset %d in epoch %d", c.dir(), c.End, c.Epoch, d.Source.End, d.Source.Epoch),
				"Give the directories of more nodes")
		}
	}
	return nil
}
