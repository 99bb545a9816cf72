package recover

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/evidence"
)

// placement is what the targets' cluster says of their partition.
type placement struct {
	image *kraft.Image
	topic kraft.Topic
	nodes []int32 // of the targets
}

// checkTargets fails unless they are, by their names, replicas of one partition.
func checkTargets(j *job, from string) error {
	for _, d := range j.dirs {
		if d.Path != "" && (d.Whole || len(d.Named) > 0) {
			return fmt.Errorf("%s: is a log directory; name the partition in it, as in %s", d.Path, filepath.Join(d.Path, "orders-0"))
		}
	}
	if len(j.tasks) == 0 {
		return errors.New("name the partition's directory on each replica")
	}
	for _, t := range j.tasks {
		switch first := j.tasks[0]; {
		case t.LogDir == "" || t.Topic == "" || t.File != "":
			return fmt.Errorf("%s: is not a directory TOPIC-N in a broker's log directory; the source comes first, and then the targets", filepath.Join(t.Dir, t.File))
		case t.Internal():
			return fmt.Errorf("%s: is one of Kafka's own topics, whose records hold their cluster's ids", t.Dir)
		case t.Partition.Partition != first.Partition.Partition:
			return fmt.Errorf("%s: is not a replica of %s; adopt one partition at a time", t.Dir, first.Dir)
		case vfs.Host.Real(t.Dir) == vfs.Host.Real(from):
			return fmt.Errorf("%s: is the source, which is only read; move it out of the log directory and adopt it from there", t.Dir)
		}
	}
	return nil
}

// place holds the targets against their cluster's metadata.
func (a *adoption) place() (err error) {
	if _, _, err := a.w.env.Inventory.Nodes(); err != nil {
		return err
	}
	first, home := a.w.tasks[0], &a.home
	if home.image, err = a.w.imageWith(first.Topic); err != nil {
		return err
	}
	home.topic = home.image.Topics[first.Topic]
	replicas := home.topic.Partitions[first.Number]
	if replicas == nil {
		return fmt.Errorf("%s: the metadata log has no partition %d of a topic %s. Create it while the cluster runs, stop the cluster, and adopt again", first.Dir, first.Number, first.Topic)
	}
	for _, t := range a.w.tasks {
		if err := home.admit(t, replicas); err != nil {
			return err
		}
		if t.home.Files.Live {
			a.w.extra.Warnings = append(a.w.extra.Warnings, t.LogDir+": its node is running; stop it before you adopt")
		}
		for _, name := range checkpoint.OffsetFiles {
			if file := t.home.Files.Checkpoints[name]; file.Fault != nil {
				a.refuse("%s: is unreadable: %v. First run: %s", file.Path, file.Fault, say.Command("recover", t.LogDir))
			}
		}
	}
	left := slices.DeleteFunc(slices.Clone(replicas), func(r kraft.Replica) bool { return slices.Contains(home.nodes, r.Node) })
	for _, r := range left {
		a.w.extra.NodesLeft = append(a.w.extra.NodesLeft, r.Node)
	}
	text := fmt.Sprintf("%s-%d is also on %s. A replica that lacks the records may be elected, and the others then truncate to match", first.Topic, first.Number, nodeList(left))
	if len(left) > 0 && a.Partial {
		a.w.extra.Warnings = append(a.w.extra.Warnings, text+": adopt the same source on each before any node starts")
	} else if len(left) > 0 {
		a.refuse("%s. Name every replica; or, to run this on one host after another, add --partial", text)
	}
	return nil
}

func nodeList(replicas []kraft.Replica) string {
	var nodes []string
	for _, r := range replicas {
		nodes = append(nodes, fmt.Sprint("node ", r.Node))
	}
	return strings.Join(nodes, ", ")
}

// admit fails unless a target is where one more of the replicas belongs.
func (p *placement) admit(t *task, replicas []kraft.Replica) error {
	meta := t.home.Files.Meta
	node := meta.Claims.Node()
	i := slices.IndexFunc(replicas, func(r kraft.Replica) bool { return r.Node == node })
	exists, err := source.Exists(t.Source, t.Dir)
	switch {
	case err != nil:
		return err
	case !meta.Sound():
		return fmt.Errorf("%s: is missing or unreadable, so the node is not known. First run: %s", meta.Path, say.Command("recover", t.LogDir))
	case i < 0:
		return fmt.Errorf("%s: is on node %d, and the metadata log puts the partition on %s", t.Dir, node, nodeList(replicas))
	case slices.Contains(p.nodes, node):
		return fmt.Errorf("%s: is a second target on node %d, which can hold only one replica", t.Dir, node)
	case !exists && len(p.image.Brokers[node]) > 1 && replicas[i].Directory != meta.Claims.DirectoryID:
		return fmt.Errorf("%s: does not exist, and node %d has other log directories; name the one that holds the partition", t.Dir, node)
	case p.image.Settings(t.Topic, node).Tiered:
		return fmt.Errorf("%s: the topic is tiered, and remote segments would overrule the adopted ones; adopt into a topic that is not, and tier it afterwards", t.Dir)
	}
	p.nodes = append(p.nodes, node)
	return nil
}

// checkID fails if a target has an id that shows the metadata log to be behind, or
// another cluster's. A copy by hand has the source's.
func (p *placement) checkID(t *task, ofSource string) error {
	id, err := evidence.TopicID(t.Source, t.Dir)
	if _, deleted := p.image.Deleted[id.Claims]; err != nil || deleted || slices.Contains([]string{"", p.topic.ID, ofSource}, id.Claims) {
		return err
	}
	return fmt.Errorf("%s: has topic id %s, but the metadata log has %s. If that log is behind, name another with --metadata; if not, move this directory out of the log directory", id.Path, id.Claims, p.topic.ID)
}

// imageWith reads the metadata log that was named; or else the log directories'
// copies, for the latest that has the topic if any does.
func (j *job) imageWith(topic string) (best *kraft.Image, err error) {
	where := j.MetadataDir
	if where != "" {
		best, err = j.env.Metadata()
	}
	for i := 0; j.MetadataDir == "" && i < len(j.dirs); i++ {
		dir := filepath.Join(j.dirs[i].Path, layout.MetadataLog)
		image, err := kraft.ReadImage(j.env.Ctx, j.dirs[i].Source, dir)
		switch id, have := image.TopicID(topic), best.TopicID(topic); {
		case err != nil && !source.Missing(err):
			return nil, err
		case id != "" && have != "" && id != have:
			return nil, fmt.Errorf("%s: gives topic %s the id %s, but %s gives it %s; name the newer log with --metadata", dir, topic, id, where, have)
		case image != nil && (best == nil || id != "" && (have == "" || image.Epoch > best.Epoch)):
			best, where = image, dir
		}
	}
	if err != nil {
		return nil, err
	} else if best == nil {
		return nil, fmt.Errorf("%s: holds no whole metadata log, which must tell the topic's id and replicas; name one with --metadata", j.dirs[0].Path)
	}
	if err := best.Known(); err != nil {
		return nil, fmt.Errorf("%s: %w", where, err)
	}
	return best, nil
}
