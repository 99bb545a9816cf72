package check

import (
	"cmp"
	"fmt"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/recover/internal/say"
)

// ExamineNode checks the files by which a log directory belongs to a node, and
// its set-aside directories.
func (e *Env) ExamineNode(home *LogDir) (found []*Finding, err error) {
	n, err := e.node()
	if err != nil {
		return nil, err
	}
	d := n.at(home.LogDir)
	var meta, bootstrap *Finding
	if slices.Contains(n.examined(), d) {
		meta, err = e.checkMeta(n, d)
	}
	if d.Whole && d.hasBootstrap && err == nil {
		bootstrap, err = e.checkBootstrap(n, d)
	}
	if d.Whole && d.Path != "" && err == nil {
		found, err = e.checkAside(home)
	}
	return slices.DeleteFunc(append(found, meta, bootstrap), func(f *Finding) bool { return f == nil }), err
}

// conflict holds what a disk is to say against the disks before it. The one with
// the metadata log comes first.
func (e *Env) conflict(n node, d *disk, want checkpoint.Meta) (Fact, error) {
	disks := n.examined()
	rank := map[bool]int{true: -1}
	slices.SortStableFunc(disks, func(a, b *disk) int { return rank[a.hasLog] - rank[b.hasLog] })
	for _, o := range disks[:slices.Index(disks, d)] {
		theirs, _, err := e.identify(n, o)
		switch c := (clash{other: o.Path, env: e}); {
		case err != nil:
			return nil, err
		case differ(want.ClusterID, theirs.ClusterID):
			c.of, c.ours, c.theirs, c.apart = "cluster", want.ClusterID, theirs.ClusterID, d.overlaps(o)
			return c, nil
		case differ(want.NodeID, theirs.NodeID):
			c.of, c.ours, c.theirs, c.apart = "node", want.NodeID, theirs.NodeID, d.overlaps(o) || e.registry(n, d).owner() != ""
			return c, nil
		case want.DirectoryID != "" && want.DirectoryID == theirs.DirectoryID && !d.overlaps(o):
			return twin{o.Path, want.DirectoryID}, nil
		}
	}
	return nil, nil
}

// clash is a cluster or node id that is not another disk's.
type clash struct {
	of, ours, theirs, other string
	apart                   bool // the disks are evidently two nodes'
	env                     *Env
}

func (c clash) words(*Diagnosis, *Finding) Words {
	w := Words{
		Message: fmt.Sprintf("it has %s id %s, but %s has %s", c.of, c.ours, c.other, c.theirs),
		Fix:     fmt.Sprintf("if it is another %s's disk, take it out of log.dirs, and check each node by itself", c.of),
	}
	if !c.apart {
		w.Fix += ". If only this id is wrong: " + c.env.recoverNode(say.Quote("--"+c.of+"-id="+c.theirs))
	}
	return w
}

// twin is a disk with another's directory id.
type twin struct{ other, id string }

func (t twin) words(*Diagnosis, *Finding) Words {
	return Words{
		Message: fmt.Sprintf("%s has the same directory id, %s", t.other, t.id),
		Fix:     "remove the directory.id line from the file that was copied; the broker then makes a new id",
	}
}

// unknownDisk is a directory id that may be wrong, or a new disk's.
type unknownDisk struct{ has, logged string }

func (u unknownDisk) words(*Diagnosis, *Finding) Words {
	return Words{
		Message: fmt.Sprintf("its directory id is %s, but the metadata log has %s", cmp.Or(u.has, "missing"), u.logged), Broker: notItself,
		Fix: "if the disk is the old one, put that id back. If it replaces a controller's, remove and add the voter with kafka-metadata-quorum.sh",
	}
}

// othersDisk is a disk that the user takes for one node's, and the metadata log for another's.
type othersDisk struct{ owner, asked string }

func (o othersDisk) words(*Diagnosis, *Finding) Words {
	return Words{Message: fmt.Sprintf("the metadata log has this directory as node %s's, not node %s's", o.owner, o.asked), Fix: "leave out --node-id, or take the disk out of log.dirs"}
}

// nodeOf is the id of the node that has a log directory, or kraft.NoNode.
func (e *Env) nodeOf(home *LogDir) int32 {
	n, _ := e.node() // ExamineNode reports a failure
	ids, _ := e.nodeIDs.get(func() (map[*disk]int32, error) {
		ids := map[*disk]int32{}
		for _, d := range n {
			want, _, _ := e.identify(n, d)
			ids[d] = want.Node()
		}
		return ids, nil
	})
	if id, ok := ids[n.at(home.LogDir)]; ok {
		return id
	}
	return kraft.NoNode
}
