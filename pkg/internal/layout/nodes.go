package layout

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/source"
)

// Node is the log directories of one broker or controller.
type Node struct {
	// ID is −1 for a directory whose meta.properties names no node. Each such
	// directory is a Node by itself.
	ID   int32
	Dirs Inventory
}

// Nodes groups the log directories by the ids in their meta.properties, in the
// order of the node ids, and gives the cluster's id if one of them has it. It
// refuses directories of different clusters, and two with one directory id.
// Partitions that lie in no log directory are left out.
func (inv Inventory) Nodes() (nodes []Node, cluster string, err error) {
	first, disks := "", map[string]string{}
	for _, d := range inv {
		if d.Path == "" {
			continue
		}
		path := filepath.Join(d.Path, MetaProperties)
		data, err := source.ReadFile(d.Source, path)
		if err != nil && !source.Missing(err) {
			return nil, "", err
		}
		meta, _ := checkpoint.ParseMeta(data) // the lines that are whole still count
		switch {
		case cluster == "":
			cluster, first = meta.ClusterID, d.Path
		case meta.ClusterID != "" && meta.ClusterID != cluster:
			return nil, "", fmt.Errorf("%s: has cluster id %s, but %s has %s; give the directories of one cluster", path, meta.ClusterID, first, cluster)
		}
		if twin := disks[meta.DirectoryID]; twin != "" && meta.DirectoryID != "" {
			return nil, "", fmt.Errorf("%s: has directory id %s, as %s has; one is a copy of the other, so leave it out", path, meta.DirectoryID, twin)
		}
		disks[meta.DirectoryID] = d.Path
		if i := slices.IndexFunc(nodes, func(n Node) bool { return n.ID == meta.Node() }); i >= 0 && meta.Node() >= 0 {
			nodes[i].Dirs = append(nodes[i].Dirs, d)
		} else {
			nodes = append(nodes, Node{meta.Node(), Inventory{d}})
		}
	}
	slices.SortStableFunc(nodes, func(a, b Node) int { return cmp.Compare(a.ID, b.ID) })
	return nodes, cluster, nil
}
