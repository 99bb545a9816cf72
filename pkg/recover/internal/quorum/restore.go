package quorum

import (
	"errors"
	"fmt"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/recover/internal/say"
)

// restore plans for a copy that has survived.
func (d *Decision) restore() error {
	if len(d.Wish.Voters)+len(d.TopicIDs) > 0 {
		return fmt.Errorf("%s: is a copy that survives, and --voter and --topic-id go only with a log that is built; leave them out, or add %s", d.Source.dir(), fromPartitions)
	}
	d.image = d.Source.image
	voters := d.Source.voters()
	if d.Voters = d.remaining(voters); len(d.Voters) == 0 && len(voters) > 0 {
		return errors.New("--gone leaves no voter: format a new directory with the node id of one, and give that in its place")
	}
	d.checkPresent(voters)
	d.checkCurrent()
	d.placeHoldings()
	gone := slices.DeleteFunc(voters, func(id int32) bool { return slices.Contains(d.Voters, id) })
	if len(gone) > 0 && d.image.Voters == nil {
		d.warn(fmt.Sprintf("the quorum is static: before the start, take %s out of controller.quorum.voters on every node", named(gone)))
	}
	draft := kraft.Draft{Next: d.Source.End, Epoch: d.epoch, Time: d.Time}
	draft.RemoveVoters(d.image, gone)
	if d.unseat(&draft); draft.Next > d.Source.End {
		if err := d.extend(&draft, "take "+named(d.Gone)+" out of the voters and the replicas in sync"); err != nil {
			return err
		}
	}
	if len(gone) > 0 {
		d.warn(fmt.Sprintf("never start %s with an old metadata log again: that could form a second quorum", named(gone)))
	}
	for _, c := range d.Copies {
		if id := d.voterID(c); id != "" && d.disks[id] != "" {
			return fmt.Errorf("%s: has the directory id of voter %d, whose metadata log is to go to %s; name the former first, or move the log there", d.disks[id], c.Node, c.home.Path)
		}
	}
	d.identify(d.Source, d.Source.Plan.AltersLog)
	return nil
}

// checkPresent does without absent nodes if a majority of the voters have their
// logs, since one of those holds all that was committed.
func (d *Decision) checkPresent(voters []int32) {
	missing := d.missing(append(brokers(d.image), voters...))
	if len(missing) == 0 {
		return
	}
	witnesses := slices.DeleteFunc(slices.Clone(d.Copies), func(c *Copy) bool { return c.State != Sound || !slices.Contains(voters, c.Node) })
	what := fmt.Sprintf("the metadata lists %s, of which no directory was given", named(missing))
	if 2*len(witnesses) > len(voters) {
		d.warn(what + "; most of the voters were, so no later copy can be there")
		return
	}
	d.risk(mend.StaleMetadata, what+", and a later copy may be there", "Give those too; or if they are lost for good, add --gone "+list(missing, ","))
}

// checkCurrent looks on the disks for what came after the copy's end.
func (d *Decision) checkCurrent() {
	var unknown, later []string
	for _, h := range d.holdings {
		switch topic, exists := d.image.Topics[h.Topic]; {
		case h.id == "":
		case h.id != topic.ID:
			// A snapshot forgets deleted topics, and a stray may be as old as that.
			if !knows(d.image, h.Topic, h.id) && (h.End > 0 || !exists && !h.stray) && (!h.stray || d.image.Complete) {
				unknown = append(unknown, h.Topic)
			}
		case topic.Partitions[h.Number] == nil:
			unknown = append(unknown, h.name())
		case h.topEpoch > d.image.LeaderEpoch(h.id, h.Number):
			later = append(later, h.name())
		}
	}
	const instead = "Give the directory of a node with a later copy; or to build the log from the partitions, without its ACLs and settings, add " + fromPartitions
	if len(unknown) > 0 {
		d.risk(mend.StaleMetadata, fmt.Sprintf("%s: does not know the data on disk of %s, which would be left as strays", d.Source.dir(), few(unknown)), instead)
	}
	if len(later) > 0 {
		d.risk(mend.StaleMetadata, fmt.Sprintf("%s: is behind the disks, which have later leader epochs for %s; a former leader would lead again, and the others truncate to match", d.Source.dir(), few(later)), instead)
	}
}

// placeHoldings takes back the strays that the copy puts where they lie, and tells
// of the replicas that are not there.
func (d *Decision) placeHoldings() {
	held := map[int32]int64{}
	for _, beside := range runs(d.holdings, sameReplica) {
		topic := d.image.Topics[beside[0].Topic]
		replicas := topic.Partitions[beside[0].Number]
		h, i := serving(beside, topic.ID), slices.IndexFunc(replicas, func(r kraft.Replica) bool { return r.Node == beside[0].node })
		if h == nil || i < 0 {
			continue
		}
		dir := replicas[i].Directory
		if h.stray && (checkpoint.ReservedDirectory(dir) || dir == h.home.Files.Meta.Claims.DirectoryID) {
			d.takeBack(h, beside)
		} else if h.stray {
			continue
		}
		held[h.node]++
	}
	for _, topic := range d.image.Topics {
		for _, replicas := range topic.Partitions {
			for _, r := range replicas {
				held[r.Node]--
			}
		}
	}
	for _, c := range d.Copies {
		if held[c.Node] < 0 {
			d.warn(fmt.Sprintf("the directories given for node %d lack %s that it should hold. If it is elected with an empty one, the other replicas truncate to match: fill them before the start, or start it after the others lead", c.Node, say.Plural(-held[c.Node], "partition")))
		}
	}
}

// voterID is the directory id that a node needs to be the voter that it was; "" if
// it has that, or needs none.
func (d *Decision) voterID(c *Copy) (id string) {
	if d.image == nil {
		return ""
	}
	for _, v := range d.image.Voters {
		if v.Node == c.Node {
			if id = v.Directory; id == c.home.Files.Meta.Claims.DirectoryID {
				return ""
			}
		}
	}
	return id
}
