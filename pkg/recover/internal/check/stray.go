package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"logtool/pkg/internal/layout"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/segment/evidence"
)

func (p *Diagnosis) keepData() string {
	return "to keep the data, move the directory out of the log directory before the broker starts: " + moveOut(p.Dir)
}

// unassigned is a partition of a current topic that does not belong on this node.
type unassigned struct {
	node     int32
	replicas []kraft.Replica // none if the topic has no such partition
	fault    error           // of its partition.metadata
}

func (u unassigned) words(p *Diagnosis, _ *Finding) Words {
	w := Words{Message: fmt.Sprintf("in the metadata log, topic %s has no partition %d", p.Topic, p.Number), Fix: p.keepData()}
	var nodes []string
	for _, r := range u.replicas {
		nodes = append(nodes, nodeID(r.Node))
	}
	if nodes != nil {
		w.Message = fmt.Sprintf("the metadata log puts it on node %s, and this is node %d", strings.Join(nodes, ", "), u.node)
	}
	if u.fault != nil {
		w.Broker = willNotStart + ", since its partition.metadata is unreadable too"
	}
	return w
}

// checkAssigned holds a partition against its topic in the metadata log. A running
// broker is always a little behind that, and a copy elsewhere is on no node.
func (p *Diagnosis) checkAssigned(image *kraft.Image, fault error) *Finding {
	u := unassigned{p.nodeOf(p.Home), image.Topics[p.Topic].Partitions[p.Number], fault}
	if p.Live || p.LogDir == "" || image.Unread > 0 ||
		u.replicas != nil && (u.node == kraft.NoNode || slices.ContainsFunc(u.replicas, func(r kraft.Replica) bool { return r.Node == u.node })) {
		return nil
	}
	return p.add(Unassigned, Error, p.Dir, u)
}

// deletedTopic is what a deleted topic has left, perhaps under a later one's name.
type deletedTopic struct{ WrongID }

func (d deletedTopic) words(p *Diagnosis, _ *Finding) Words {
	w := Words{Message: fmt.Sprintf("this is the data of a deleted topic, id %s", d.Has), Broker: "renames the directory to -stray", Fix: p.keepData()}
	if d.Has == "" {
		w.Message = fmt.Sprintf("it is missing or unreadable, and all else shows that this is the data of the deleted topic %s", p.Topic)
	}
	if d.Right != "" {
		w.Message, w.Broker = w.Message+fmt.Sprintf("; %s was created again, with id %s", p.Topic, d.Right), w.Broker+" and gives the new topic an empty one"
	}
	if d.fault != nil {
		w.Broker = willNotStart
	}
	return w
}

// past is what is known of deleted topics that had a partition's name.
type past struct {
	image   *kraft.Image
	binned  map[string]bool // the ids of such topics in -delete directories
	id      string          // of one of them
	cleared bool            // this partition of one is in a -delete directory
}

func (t past) deleted(id string) bool {
	_, logged := cmp.Or(t.image, new(kraft.Image)).Deleted[id]
	return logged || t.binned[id]
}

// pastOf asks the metadata log, and the -delete directories, which may be older
// than its snapshot. A reassignment leaves such a directory too, with the current
// id; so without the log they count only where they decide between two ids.
func (p *Diagnosis) pastOf(image *kraft.Image, id WrongID) past {
	t := past{image: image, binned: map[string]bool{}}
	for _, b := range p.bins()[p.Topic] {
		if b.id != id.Right {
			t.binned[b.id], t.id, t.cleared = true, b.id, t.cleared || b.number == p.Number
		}
	}
	if image == nil {
		if id.Has == "" || id.Rival == "" || t.binned[id.Has] == t.binned[id.Rival] {
			return past{}
		}
		return t
	}
	names, _ := p.deletedNames.get(func() (map[string]string, error) {
		names := map[string]string{}
		for id, name := range image.Deleted {
			names[name] = max(names[name], id)
		}
		return names, nil
	})
	t.id = cmp.Or(names[p.Topic], t.id)
	return t
}

// bin is a -delete directory.
type bin struct {
	number int32
	id     string
}

// bins lists them by topic. Their own checks report what cannot be read.
func (e *Env) bins() map[string][]bin {
	bins, _ := e.binned.get(func() (map[string][]bin, error) {
		bins := map[string][]bin{}
		for _, d := range e.Inventory {
			all, _ := d.All()
			for _, a := range cmp.Or(all, new(layout.Target)).Aside {
				if id, _ := evidence.TopicID(d.Source, a.Dir); a.Kind == layout.Delete && id.Claims != "" {
					bins[a.Topic] = append(bins[a.Topic], bin{a.Number, id.Claims})
				}
			}
		}
		return bins, nil
	})
	return bins
}
