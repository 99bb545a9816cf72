package check

import (
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/evidence"
)

// Identity is what the user says of the node.
type Identity struct {
	ClusterID, NodeID string
	Replica           *layout.Target // on another node of the cluster
}

// disk is one log directory, with what it says of its node.
type disk struct {
	*layout.LogDir
	meta                   evidence.Witness[checkpoint.Meta]
	hasLog, hasBootstrap   bool // the metadata log, and bootstrap.checkpoint
	hasCheckpoints, isLive bool // a directory just for the metadata log has none
}

// node is the log directories of a call.
type node []*disk

func (e *Env) node() (node, error) {
	return e.disks.get(func() (n node, err error) {
		for _, listed := range e.Inventory {
			if listed.Path == "" {
				continue
			}
			d := &disk{LogDir: listed, isLive: !e.Held && layout.LogDirLive(listed.Source, listed.Path)}
			if d.meta, err = evidence.Meta(d.Source, d.Path); err != nil {
				return nil, err
			}
			for name, has := range map[string]*bool{layout.MetadataLog: &d.hasLog, layout.Bootstrap: &d.hasBootstrap, checkpoint.RecoveryPoint: &d.hasCheckpoints} {
				if *has, err = source.Exists(d.Source, filepath.Join(d.Path, name)); err != nil {
					return nil, err
				}
			}
			n = append(n, d)
		}
		return n, nil
	})
}

// at is the disk of a log directory; an empty one if that is no broker's.
func (n node) at(dir *layout.LogDir) *disk {
	if i := slices.IndexFunc(n, func(d *disk) bool { return d.LogDir == dir }); i >= 0 {
		return n[i]
	}
	return &disk{LogDir: dir}
}

// examined lists the disks whose meta.properties was asked for.
func (n node) examined() node {
	return slices.DeleteFunc(slices.Clone(n), func(d *disk) bool { return !d.Whole && !slices.Contains(d.Named, layout.MetaProperties) })
}

// kraft reports whether the disk is evidently a KRaft node's. A broker that has
// migrated from ZooKeeper keeps version 0.
func (n node) kraft(d *disk) bool {
	return d.Path != "" && slices.ContainsFunc(n, func(o *disk) bool {
		return (o.hasLog || o.hasBootstrap || o.meta.Claims.Version == "1") && !differ(o.meta.Claims.ClusterID, d.meta.Claims.ClusterID)
	})
}

// differ reports whether two ids are both known, and not the same.
func differ(a, b string) bool { return a != "" && b != "" && a != b }

// agreed is the one id that the disks have, or "".
func (n node) agreed(id func(*disk) string) (one string) {
	for _, d := range n {
		if other := id(d); differ(one, other) {
			return ""
		} else if other != "" {
			one = other
		}
	}
	return one
}

// overlaps reports whether two disks hold the same partition, as no two of one node do.
func (d *disk) overlaps(other *disk) bool {
	held := map[checkpoint.Partition]bool{}
	for _, p := range d.Asked {
		held[p.Partition] = true
	}
	return slices.ContainsFunc(other.Asked, func(p layout.Partition) bool { return held[p.Partition] })
}

// recoverNode is the command that repairs the node, with all the evidence of this call.
func (e *Env) recoverNode(flags ...string) string {
	n, _ := e.node() // a finding came of it
	var paths []string
	for _, d := range n.examined() {
		paths = append(paths, d.Path)
	}
	if e.MetadataDir != "" {
		flags = append(flags, "--metadata", say.QuotePath(e.MetadataDir))
	}
	for _, path := range slices.Backward(paths[1:]) {
		flags = slices.Insert(flags, 0, say.QuotePath(path))
	}
	return say.Command("recover", paths[0], flags...)
}

// replicaCluster is the cluster id of the replica's log directory, unless a topic
// has another id there.
func (e *Env) replicaCluster() (string, error) {
	replica := e.Identity.Replica
	if replica == nil || replica.LogDir == "" || len(replica.Partitions) == 0 {
		return "", nil
	}
	for _, p := range replica.Partitions {
		ours, err := e.siblingIDs(p.Topic)
		if theirs, _ := evidence.TopicID(p.Source, p.Dir); err != nil || theirs.Claims != "" && len(ours) > 0 && ours[theirs.Claims] == 0 {
			return "", err
		}
	}
	meta, err := evidence.Meta(replica.Partitions[0].Source, replica.LogDir)
	return meta.Claims.ClusterID, err
}
