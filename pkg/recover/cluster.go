package recover

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/cluster"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/recover/internal/say"
)

// group is the replicas of one partition in a call on several nodes.
type group struct {
	tasks []*task
	*cluster.Comparison
}

// divide gives each log directory its node, if the call has several.
func (j *job) divide() (err error) {
	if !j.levels {
		return nil
	} else if j.nodes, err = j.env.Nodes(); err != nil {
		return err
	}
	for _, d := range j.dirs {
		if i := slices.IndexFunc(j.nodes, func(n check.Node) bool { return slices.Contains(n.Inventory, d.LogDir.LogDir) }); i >= 0 {
			d.env, d.node = j.nodes[i].Env, j.nodes[i].ID
		}
	}
	if id := j.env.Identity; j.nodes != nil && id.ClusterID+id.NodeID != "" {
		return errors.New("--cluster-id and --node-id take one node's log directories")
	}
	return nil
}

// lockLogDir locks a log directory. One that can only be read is noted, since
// it may yet serve the other nodes as a source.
func (j *job) lockLogDir(d *logDir) error {
	err := j.lock.LogDir(d.Path)
	if !errors.Is(err, syscall.EROFS) && !errors.Is(err, fs.ErrPermission) {
		return err
	} else if layout.LogDirLive(d.Source, d.Path) {
		return fmt.Errorf("%s: the %w by a broker or another logtool; stop that first", d.Path, vfs.ErrLocked)
	}
	d.readOnly = err
	return nil
}

// refuseReadOnly fails unless there are several nodes, and something can be written.
func (j *job) refuseReadOnly() error {
	readOnly := func(d *logDir) bool { return d.readOnly != nil }
	if i := slices.IndexFunc(j.dirs, readOnly); i >= 0 && (j.nodes == nil || !slices.ContainsFunc(j.dirs, func(d *logDir) bool { return !readOnly(d) })) {
		return j.dirs[i].readOnly
	}
	return nil
}

// gather puts the replicas of each partition in a group.
func (j *job) gather() {
	groups := map[checkpoint.Partition]*group{}
	for _, t := range j.tasks {
		if id := t.Partition.Partition; j.nodes != nil && t.home.Path != "" && t.File == "" && t.Topic != "" {
			if groups[id] == nil {
				groups[id] = new(group)
				j.groups = append(j.groups, groups[id])
			}
			t.group, groups[id].tasks = groups[id], append(groups[id].tasks, t)
		}
	}
}

// survey examines partitions in parallel, and the replicas of one together: use gets
// each diagnosis once they have been compared. A failure to compare fails them all.
func (j *job) survey(tasks []*task, examine func(*task) (*check.Diagnosis, error), use func(*task, *check.Diagnosis) error) {
	var workers errgroup.Group
	workers.SetLimit(j.Jobs)
	for _, first := range tasks {
		g := cmp.Or(first.group, &group{tasks: []*task{first}})
		if g.tasks[0] != first {
			continue
		}
		workers.Go(func() error {
			var members []cluster.Member
			var holders []int32
			for _, t := range g.tasks {
				var d *check.Diagnosis
				if holders, t.err = append(holders, t.home.node), cmp.Or(t.err, j.env.Ctx.Err()); t.err == nil {
					d, t.err = examine(t)
				}
				if t.err == nil {
					members = append(members, cluster.Member{Node: t.home.node, Diagnosis: d})
				}
			}
			var err error
			if g.Comparison = nil; len(members) > 1 {
				g.Comparison, err = cluster.Compare(members, holders, j.scope.Quick)
			}
			for i, t := range sound(g.tasks) {
				if t.err = err; err == nil {
					t.err = use(t, members[i].Diagnosis)
				}
			}
			return nil
		})
	}
	_ = workers.Wait() // errors are kept by partition
}

// comparison is that of the task's replicas, if there is one.
func (t *task) comparison() *cluster.Comparison { return cmp.Or(t.group, new(group)).Comparison }

// levelCommand repairs all that this call was given.
func (j *job) levelCommand() string {
	var rest []string
	for _, path := range j.paths[1:] {
		rest = append(rest, say.QuotePath(path))
	}
	if j.MetadataDir != "" {
		rest = append(rest, "--metadata", say.QuotePath(j.MetadataDir))
	}
	return say.Command("recover", j.paths[0], rest...)
}

// acrossNodes words what only several log directories together show.
func (j *job) acrossNodes() (all []mend.Told) {
	if j.nodes == nil {
		return mend.TellShared(j.env.Duplicates())
	}
	var given, running []int32
	for _, n := range j.nodes {
		all, given = append(all, mend.TellShared(n.Duplicates())...), append(given, n.ID)
		if slices.ContainsFunc(j.dirs, func(d *logDir) bool { return d.env == n.Env && d.Files.Live }) {
			running = append(running, n.ID)
		}
	}
	image, _ := j.env.Metadata() // its partition reports a failure
	level, lacking := j.levelCommand(), map[int32]int64{}
	for _, g := range j.groups {
		if g.Comparison != nil {
			all = append(all, g.Tell(level)...)
		}
		for _, listed := range cmp.Or(image, new(kraft.Image)).Topics[g.tasks[0].Topic].Partitions[g.tasks[0].Number] {
			if !slices.ContainsFunc(g.tasks, func(t *task) bool { return t.home.node == listed.Node }) {
				lacking[listed.Node]++
			}
		}
	}
	return append(all, cluster.Unseen(j.nodes[0].Inventory[0].Path, image, given, running, lacking)...)
}
