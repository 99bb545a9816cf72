package cluster

import (
	"fmt"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/recover/internal/say"
)

func told(code string, severity check.Severity, path string, w check.Words) mend.Told {
	if w.Broker == "" {
		w.Broker = check.Usually(code)
	}
	return mend.Told{Finding: check.Finding{Code: code, Severity: severity, Path: path}, Words: w}
}

func over(t mend.Told, first, last int64) mend.Told {
	t.First, t.Last = &first, &last
	return t
}

// Tell words what only the comparison shows. level is the command that levels the replicas.
func (c *Comparison) Tell(level string) (all []mend.Told) {
	if c.Fork != nil {
		all = append(all, c.tellFork())
	}
	for _, r := range c.Replicas {
		if c.quorum() {
			break
		}
		if r.Parts != nil && c.Fork == nil {
			w := check.Words{Message: fmt.Sprintf("it ends in %s of an older leader, and epoch %d went on without that tail", say.Offsets(*r.Parts, r.End-1), c.epochs[len(c.epochs)-1].Epoch), Fix: level}
			if !c.cuts(r) {
				w.Fix = c.giveAll()
			}
			all = append(all, over(told(check.DeposedTail, check.Warning, r.Dir, w), *r.Parts, r.End-1))
		}
		if c.Short(r) {
			all = append(all, c.tellShort(r, level))
		}
		for _, gap := range r.Gaps {
			w := check.Words{Message: fmt.Sprintf("it lacks %s, which another replica has", say.Offsets(gap.First, gap.Last)), Fix: level}
			all = append(all, over(told(check.ReplicaHoled, check.Error, r.Dir, w), gap.First, gap.Last))
		}
	}
	return all
}

func (c *Comparison) giveAll() string {
	return "its tail stays until recover can also compare the replica on " + Name(c.Unseen...) + "; or let the most complete replica lead"
}

func (c *Comparison) tellShort(r *Replica, level string) mend.Told {
	first, severity := max(r.Kept(), c.Start), check.Error
	w := check.Words{Message: fmt.Sprintf("it lacks %s, which %s has", say.Offsets(first, c.End-1), Name(c.longest().Node)), Fix: level}
	switch acknowledged := min(c.Acknowledged, c.End); {
	case !r.MayLead:
		severity, w.Broker = check.Note, "does not elect it, since it is not in sync; it fetches the rest"
	case acknowledged > first:
		w.Message += fmt.Sprintf("; those below %d were acknowledged", acknowledged)
	case r.Clean && r.Parts == nil:
		severity, w.Message = check.Note, w.Message+"; it was in sync when it stopped, so they were not acknowledged with acks=all"
	default:
		w.Message += "; they may have been acknowledged"
	}
	switch {
	case r.Parts != nil && !c.cuts(r):
		w.Fix = c.giveAll()
	case r.reach < c.End && slices.ContainsFunc(c.Lost, func(lost checkpoint.Range) bool { return lost.First == r.reach }):
		w.Fix = fmt.Sprintf("no replica has offset %d. Settle that damage, and then: %s", r.reach, level)
	case r.reach < c.End:
		w.Fix = "it ends before the others begin. Move it out of the log directory, and then: " + level
	}
	return over(told(check.ReplicaShort, severity, r.Dir, w), first, c.End-1)
}

func (c *Comparison) longest() *Replica {
	return slices.MaxFunc(c.Replicas, func(a, b *Replica) int { return int(min(max(a.Kept()-b.Kept(), -1), 1)) })
}

func (c *Comparison) tellFork() mend.Told {
	var sides, dirs []string
	for _, r := range c.Replicas {
		if r.Parts == nil {
			continue
		}
		side := fmt.Sprintf("%s goes on to %d in epoch %d", Name(r.Node), r.End, r.Epoch)
		if r.highWater > *c.Fork {
			side += fmt.Sprintf(", acknowledged below %d", r.highWater)
		}
		sides, dirs = append(sides, side), append(dirs, r.Dir)
	}
	if len(dirs) == 0 {
		dirs = []string{c.Replicas[0].Dir}
	}
	var others []string
	for _, r := range c.Replicas {
		if r.Dir != dirs[0] {
			others = append(others, say.QuotePath(r.Dir))
		}
	}
	w := check.Words{
		Message: fmt.Sprintf("the replicas hold different records from offset %d: %s", *c.Fork, strings.Join(sides, "; ")),
		Fix:     fmt.Sprintf("choose a side, truncate each replica of the other with --to %d, and run recover again. To see the sides: %s", *c.Fork, say.Command("diff", dirs[0], others...)),
	}
	if c.otherTopic {
		w.Message, w.Fix = "the replicas' topic ids differ, and no metadata log tells which is the current one", "name the metadata log with --metadata, or move the deleted topic's data away. To see the ids: "+say.Command("diff", dirs[0], others...)
	} else if c.quorum() {
		w.Broker, w.Fix = "follows the copy of whichever voter is elected", "start no node before the voters have one log: give rebuild-metadata the directories of all nodes"
	}
	t := told(check.ReplicasForked, check.Error, dirs[0], w)
	t.First = c.Fork
	return t
}

// Advise points a replica's own findings to the command that levels the replicas,
// where that mends them. A repair of it alone could give up what the others hold.
func (c *Comparison) Advise(dir string, findings []mend.Told, level string) {
	r := c.Of(dir)
	if r == nil || c.otherTopic || c.quorum() && len(r.Holes) == 0 {
		return
	}
	lost := func(t mend.Told) bool {
		return t.First != nil && (*t.First >= c.End && t.Code != check.TornTail && c.Start < c.End || slices.ContainsFunc(c.Lost, func(lost checkpoint.Range) bool {
			return *t.First <= lost.Last && (t.Last == nil || lost.First <= *t.Last)
		}))
	}
	mendable := !slices.ContainsFunc(findings, func(t mend.Told) bool {
		return t.Choices != nil && lost(t) || t.Severity == check.Error && t.FileBytes > 0 && lost(t)
	})
	for i, t := range findings {
		if t.Severity != check.Note && mendable && !slices.Contains(unmended, t.Code) {
			findings[i].Fix, findings[i].Choices = level, nil
		}
	}
}

// unmended are the findings of a partition that no replica helps with.
var unmended = []string{
	check.BadRecords, check.ForeignFile, check.Ownership, check.OffsetOverflow, check.FutureTimestamp, check.OpenTransaction,
	check.TopicIDWrong, check.MetadataGap, check.KRaftSnapshotWrong, check.QuorumStateWrong,
}

// Name words nodes.
func Name(ids ...int32) string {
	if slices.Equal(ids, []int32{kraft.NoNode}) {
		return "a node without an id"
	}
	list := strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ", ")
	return map[bool]string{true: "node ", false: "nodes "}[len(ids) == 1] + list
}

// Unseen tells of what keeps a comparison from being whole: nodes that run, that the
// metadata log lists and that were not given, or that lack so many of the partitions
// which it puts on them; and metadata that cannot be read.
func Unseen(path string, image *kraft.Image, given, running []int32, lacking map[int32]int64) (all []mend.Told) {
	warn := func(w check.Words) { all = append(all, told(check.NodeUnseen, check.Warning, path, w)) }
	if len(running) > 0 {
		warn(check.Words{Message: "a broker is running on " + Name(running...) + ", so the replicas there were not compared", Fix: "stop every node before you level them"})
	}
	if absent := slices.DeleteFunc(check.Listed(image), func(id int32) bool { return slices.Contains(given, id) }); len(absent) > 0 {
		warn(check.Words{Message: "the metadata log also lists " + Name(absent...) + ", whose log directories were not given", Fix: "give those too; until then no tail is cut where they hold a replica"})
	}
	for _, id := range given {
		if n := lacking[id]; n > 0 {
			warn(check.Words{
				Message: fmt.Sprintf("the directories given for %s lack %s that the metadata log puts on it", Name(id), say.Plural(n, "partition")),
				Fix:     "give its other log directories too. If the disk is new, start that node last, once the partitions have leaders",
			})
		}
	}
	if image != nil && image.Unread > 0 {
		warn(check.Words{
			Message: fmt.Sprintf("the metadata log has %s of a newer version than this logtool knows, so any replica is taken to be electable", say.Plural(int64(image.Unread), "record")),
			Fix:     "use a newer logtool; the replicas are levelled by their own files all the same",
		})
	}
	return all
}
