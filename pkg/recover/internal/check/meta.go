package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/partition/kraft"
)

// WrongMeta is a meta.properties that is missing, unreadable or lacks an id, or
// that has an id which the evidence or the user overrules.
type WrongMeta struct {
	Has, Want checkpoint.Meta
	fault     error
	absent    bool
	env       *Env
}

// Settled reports whether Want has all that the file needs.
func (m WrongMeta) Settled() bool { return m.Want.ClusterID != "" && m.Want.NodeID != "" }

func (m WrongMeta) words(*Diagnosis, *Finding) (w Words) {
	switch has, want := m.Has, m.Want; {
	case m.absent:
		w.Message = "it is missing"
	case m.fault != nil:
		w.Message = "unreadable: " + m.fault.Error()
	case has.ClusterID == "":
		w.Message = "it has no cluster.id, which KRaft needs"
	case has.ClusterID != want.ClusterID:
		w.Message = fmt.Sprintf("it has cluster id %s, not %s", has.ClusterID, want.ClusterID)
	case has.NodeID != want.NodeID:
		w.Message = fmt.Sprintf("it has node id %s, but the directory is node %s's", has.NodeID, want.NodeID)
	case want.DirectoryID == "":
		w.Message = fmt.Sprintf("its directory id, %s, is that of another log directory", has.DirectoryID)
	default:
		w.Message, w.Broker = fmt.Sprintf("its directory id is %s, but the metadata log has %s", cmp.Or(has.DirectoryID, "missing"), want.DirectoryID), notItself
	}
	var lacks, flags []string
	if m.Want.ClusterID == "" {
		lacks, flags = append(lacks, "cluster id"), append(flags, "--cluster-id (from another node's meta.properties, or this node's old output)")
	}
	if m.Want.NodeID == "" {
		lacks, flags = append(lacks, "node id"), append(flags, "--node-id (from this node's settings)")
	}
	if w.Fix = m.env.recoverNode(); lacks != nil {
		w.Fix = fmt.Sprintf("nothing here tells the %s. Run recover on all of this node's log directories together, or with %s", strings.Join(lacks, " or the "), strings.Join(flags, " and "))
	}
	return w
}

const notItself = "takes it for a new disk: it hangs if it is a voter, and leaves its partitions without a leader"

// identify works out what a disk's meta.properties should say: by the user's word,
// else by its own, else by the node's other disks and the metadata log. It also
// gives the log's directory id for the disk, where that is too unsure to write.
func (e *Env) identify(n node, d *disk) (want checkpoint.Meta, doubt string, err error) {
	has, others := d.meta.Claims, slices.DeleteFunc(n.examined(), func(o *disk) bool { return o == d })
	r := e.registry(n, d)
	want = has
	want.Version = cmp.Or(has.Version, map[bool]string{true: "1", false: "0"}[n.kraft(d)])
	if want.ClusterID = cmp.Or(e.Identity.ClusterID, has.ClusterID, others.agreed(func(o *disk) string { return o.meta.Claims.ClusterID })); want.ClusterID == "" {
		want.ClusterID, err = e.replicaCluster()
	}
	if want.NodeID = cmp.Or(r.owner(), e.Identity.NodeID, has.NodeID); want.NodeID == "" {
		siblings := slices.DeleteFunc(others, d.overlaps)
		if want.NodeID = siblings.agreed(func(o *disk) string { return o.meta.Claims.NodeID }); want.NodeID == "" {
			want.NodeID = r.holder()
		}
	}
	id, sure := r.directory(want.Node())
	switch {
	case id == "" || id == has.DirectoryID:
	case !r.taken(id) && (sure || has.DirectoryID == ""):
		want.DirectoryID = id
	default:
		doubt = id
	}
	// Of two disks with one id, an empty one gives way. A broker then makes it a new id.
	if want.DirectoryID != "" && d.Whole && len(d.Asked) == 0 && slices.ContainsFunc(n, func(o *disk) bool {
		return o.meta.Claims.DirectoryID == want.DirectoryID && len(o.Asked) > 0
	}) {
		want.DirectoryID = ""
	}
	return want, doubt, err
}

// registry has an empty image if the metadata log cannot speak for the disk.
func (e *Env) registry(n node, d *disk) registry {
	r := registry{new(kraft.Image), n, d}
	if !d.isLive && (n.kraft(d) || e.MetadataDir != "") {
		image, _ := e.Metadata() // its partition reports a failure
		r.Image = cmp.Or(image, r.Image)
	}
	return r
}

// checkMeta gives at most one finding, of the worst that is wrong.
func (e *Env) checkMeta(n node, d *disk) (*Finding, error) {
	has, isKRaft := d.meta.Claims, n.kraft(d) || e.MetadataDir != ""
	if d.meta.Absent && !isKRaft { // a ZooKeeper broker makes its own, and Graylog has none
		return nil, nil
	}
	want, doubt, err := e.identify(n, d)
	if err != nil {
		return nil, err
	}
	if differ(e.Identity.NodeID, want.NodeID) {
		return &Finding{Code: IdentityWrong, Severity: Error, Path: d.meta.Path, Fact: othersDisk{want.NodeID, e.Identity.NodeID}}, nil
	}
	f := &Finding{Code: MetaWrong, Severity: Error, Path: d.meta.Path, Fact: WrongMeta{has, want, d.meta.Fault, d.meta.Absent, e}}
	if !d.meta.Sound() || isKRaft && has.ClusterID == "" {
		return f, nil
	}
	f.Code = IdentityWrong
	conflict, err := e.conflict(n, d, want)
	switch {
	case conflict != nil:
		f.Fact = conflict
	case want != has && want.ClusterID != "" && (has.ClusterID != "" || want.NodeID != has.NodeID):
	case doubt != "":
		f.Fact = unknownDisk{has.DirectoryID, doubt}
		if r := e.registry(n, d); len(r.Voters) != 1 || r.voter(want.Node()) == "" {
			f.Severity = Warning
		}
	default:
		f = nil
	}
	return f, err
}
