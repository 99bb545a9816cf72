package check

import (
	"maps"
	"slices"
	"strconv"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/segment/evidence"
)

// registry asks the metadata log whose a disk is. Ids are "" unless it has one answer.
type registry struct {
	*kraft.Image
	node node
	disk *disk
}

func nodeID(n int32) string { return strconv.Itoa(int(n)) }

func only[T any](list []T) (one T, ok bool) {
	if len(list) != 1 {
		return one, false
	}
	return list[0], true
}

// owner is the node that has registered the disk's directory id, or votes with it.
func (r registry) owner() string {
	id, owners := r.disk.meta.Claims.DirectoryID, map[string]bool{}
	for n, dirs := range r.Brokers {
		if slices.Contains(dirs, id) {
			owners[nodeID(n)] = true
		}
	}
	for _, v := range r.Voters {
		if id != "" && v.Directory == id {
			owners[nodeID(v.Node)] = true
		}
	}
	owner, _ := only(slices.Collect(maps.Keys(owners)))
	return owner
}

// replicas lists those of each partition on the disk that is the current topic's.
func (r registry) replicas() (lists [][]kraft.Replica) {
	all, err := r.disk.All()
	if err != nil { // the log directory's check reports it
		return nil
	}
	for _, p := range all.Partitions {
		topic := r.Topics[p.Topic]
		if id, _ := evidence.TopicID(p.Source, p.Dir); id.Claims == topic.ID && topic.Partitions[p.Number] != nil && p.Topic != layout.MetadataTopic {
			lists = append(lists, topic.Partitions[p.Number])
		}
	}
	return lists
}

// holder is the one node that has all the disk's partitions, or the cluster's only node.
func (r registry) holder() string {
	lists, counts := r.replicas(), map[int32]int{}
	for _, replica := range slices.Concat(lists...) {
		counts[replica.Node]++
	}
	maps.DeleteFunc(counts, func(_ int32, n int) bool { return n < len(lists) })
	if len(lists) == 0 && (r.disk.hasCheckpoints || len(r.Voters) > 0) {
		for n := range r.Brokers {
			counts[n] = 0
		}
		for _, v := range r.Voters {
			counts[v.Node] = 0
		}
	}
	if n, ok := only(slices.Collect(maps.Keys(counts))); ok {
		return nodeID(n)
	}
	return ""
}

// voter is the directory id with which node n votes, if the disk has its metadata log.
func (r registry) voter(n int32) string {
	ids := []string{}
	for _, v := range r.Voters {
		if v.Node == n && r.disk.hasLog && !checkpoint.ReservedDirectory(v.Directory) {
			ids = append(ids, v.Directory)
		}
	}
	if slices.Contains(ids, r.disk.meta.Claims.DirectoryID) {
		return r.disk.meta.Claims.DirectoryID
	}
	id, _ := only(ids)
	return id
}

// taken reports whether another disk has a directory id.
func (r registry) taken(id string) bool {
	return slices.ContainsFunc(r.node, func(o *disk) bool { return o != r.disk && o.meta.Claims.DirectoryID == id })
}

// assigned is the directory of node n in which the log puts the disk's partitions,
// and whether the disk has all that it puts there. Other disks' ids do not count.
func (r registry) assigned(n int32) (id string, all bool) {
	here := map[string]int{}
	for _, replica := range slices.Concat(r.replicas()...) {
		if replica.Node == n && !checkpoint.ReservedDirectory(replica.Directory) && (replica.Directory == r.disk.meta.Claims.DirectoryID || !r.taken(replica.Directory)) {
			here[replica.Directory]++
		}
	}
	id, ok := only(slices.Collect(maps.Keys(here)))
	for _, topic := range r.Topics {
		for _, replicas := range topic.Partitions {
			if slices.Contains(replicas, kraft.Replica{Node: n, Directory: id}) {
				here[id]--
			}
		}
	}
	return id, ok && here[id] == 0
}

// unclaimed is the directory that node n has registered and no other disk has.
func (r registry) unclaimed(n int32) string {
	id, _ := only(slices.DeleteFunc(slices.Clone(r.Brokers[n]), r.taken))
	if !r.disk.hasCheckpoints || slices.ContainsFunc(r.node, func(o *disk) bool { return o != r.disk && o.meta.Claims.DirectoryID == "" }) {
		return ""
	}
	return id
}

// directory is the id that the log has for the disk on node n. It is sure if the
// disk cannot well be a new one, which the node has yet to register.
func (r registry) directory(n int32) (id string, sure bool) {
	own, voter := r.disk.meta.Claims.DirectoryID, r.voter(n)
	if voter != "" && (len(r.Voters) == 1 || voter == own) {
		return voter, true
	} else if voter == "" && slices.Contains(r.Brokers[n], own) {
		return own, true
	}
	id, sure = r.assigned(n)
	switch {
	case voter != "" && (id == "" || id == own):
		return voter, false
	case id == "" && !r.disk.meta.Sound():
		return r.unclaimed(n), false
	}
	return id, sure
}
