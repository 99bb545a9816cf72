package recover

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/mend"
)

// identity is what the repair says of the node.
func (r *Repair) identity(j *job, replicas []*mend.Replica) (id check.Identity, err error) {
	id.ClusterID = r.ClusterID
	for _, replica := range replicas {
		id.Replica = cmp.Or(id.Replica, replica.Target)
	}
	if r.NodeID != nil {
		if id.NodeID = strconv.Itoa(int(*r.NodeID)); *r.NodeID < 0 {
			return id, errors.New("the node id is negative")
		}
	}
	if id.ClusterID+id.NodeID != "" && slices.ContainsFunc(j.dirs, func(d *logDir) bool { return !d.Whole || d.Path == "" }) {
		return id, errors.New("--cluster-id and --node-id take one node's log directories")
	}
	return id, checkpoint.CheckClusterID(id.ClusterID)
}
