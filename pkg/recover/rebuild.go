package recover

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/quorum"
	"logtool/pkg/recover/internal/say"
)

// Rebuild says what RebuildMetadata may do. With nothing set it takes the best
// copy that survives, and builds a log only if none does.
type Rebuild struct {
	Writing
	// Quick builds a log from the partitions' ends and producer snapshots alone.
	Quick bool
	// Jobs is the number of goroutines that read; by default the cores, up to eight.
	Jobs int

	// From is the log directory whose copy is to be taken.
	From string
	// FromPartitions builds a log whatever survives.
	FromPartitions bool
	// Gone lists the nodes that are lost for good. They cease to be voters.
	Gone []int32
	// Voters make a built log one for a dynamic quorum.
	Voters []Voter
	// TopicIDs choose, for a built log, among topics that have had the same name.
	TopicIDs []string
}

// Voter is a controller, and the address of its listener.
type Voter struct {
	Node           int32
	Listener, Host string
	Port           uint16
}

// RebuildMetadata gives the nodes of a stopped cluster one metadata log, and takes
// back the strays that belong to it. paths are all their log directories. With a
// refusal it changes nothing. It locks as Recover does, and Undo takes back its
// part on each node. A second run finishes an interrupted one, or changes nothing.
func RebuildMetadata(ctx context.Context, paths []string, rebuild Rebuild) (_ *Rebuilt, err error) {
	j, err := newJob(ctx, paths, Options{Jobs: rebuild.Jobs})
	if err != nil {
		return nil, err
	}
	w := &writer{job: j, Writing: rebuild.Writing, command: "rebuild-metadata"}
	if err := errors.Join(w.validate(), rebuild.validate(j, paths)); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, j.lock.Release()) }()
	if err := j.start(!w.DryRun); err != nil {
		return nil, err
	}
	if _, _, err := rebuild.nodes(j); err != nil { // before an interrupted run is finished
		return nil, err
	}
	if err := errors.Join(w.resume(), j.err()); err != nil {
		return nil, err
	}
	d, err := rebuild.decide(j)
	if err != nil {
		return nil, err
	}
	if d.Source != nil {
		err = w.rebuild(d)
	}
	w.extra.Refusals, w.extra.Warnings = append(d.Refusals, d.Unsafe...), d.Warnings
	j.env.Inventory, j.nodes, j.groups = nil, nil, nil // no partition was checked, alone or against the others
	outcome, err := w.outcome(errors.Join(err, j.err()))
	return rebuilt(outcome, d, j.levelCommand()), err
}

func (r *Rebuild) validate(j *job, paths []string) error {
	for _, d := range j.dirs {
		if (!d.Whole || d.Path == "") && len(d.Asked) > 0 {
			return fmt.Errorf("%s: this takes whole log directories, each with its %s", d.Asked[0].Dir, layout.MetaProperties)
		} else if !d.Whole {
			return fmt.Errorf("%s: name the log directory, not a file in it", d.Path)
		}
	}
	switch {
	case len(paths) == 0:
		return errors.New("no log directory is named")
	case r.From != "" && r.FromPartitions:
		return errors.New("--from takes a copy and --from-partitions gives up all: choose one")
	}
	return nil
}

// nodes groups the directories, each of which must know its node.
func (r *Rebuild) nodes(j *job) ([]layout.Node, string, error) {
	for _, d := range j.dirs {
		switch meta := d.Files.Meta; {
		case d.readOnly != nil:
			return nil, "", d.readOnly
		case d.Files.Live:
			return nil, "", fmt.Errorf("%s: the %w by a broker or another logtool; stop that first", d.Path, vfs.ErrLocked)
		case !meta.Sound() || meta.Claims.ClusterID == "":
			return nil, "", fmt.Errorf("%s: is missing or unreadable, or has no cluster id; %s says how to write it", meta.Path, say.Command("verify", d.Path, "--quick"))
		case slices.Contains(r.Gone, meta.Claims.Node()):
			return nil, "", fmt.Errorf("%s: is a directory of node %s, which --gone names; leave out one of the two", d.Path, meta.Claims.NodeID)
		}
	}
	return j.env.Inventory.Nodes()
}

func (r *Rebuild) decide(j *job) (*quorum.Decision, error) {
	nodes, cluster, err := r.nodes(j)
	if err != nil {
		return nil, err
	}
	wish := quorum.Wish{FromPartitions: r.FromPartitions, Gone: r.Gone, TopicIDs: r.TopicIDs, Allowed: r.allowed(), Quick: r.Quick, Jobs: j.Jobs, Time: time.Now().UnixMilli()}
	if r.From != "" {
		wish.From = mount.Tree.Real(mount.Inside(r.From))
	}
	for _, v := range r.Voters {
		wish.Voters = append(wish.Voters, kraft.Voter{Replica: kraft.Replica{Node: v.Node}, Listener: v.Listener, Host: v.Host, Port: v.Port})
	}
	homes := map[*layout.LogDir]*check.LogDir{}
	for _, d := range j.dirs {
		homes[d.LogDir.LogDir] = &d.LogDir
	}
	return quorum.Decide(j.env.Ctx, cluster, nodes, homes, wish)
}

// rebuild takes the decision's stages in turn, and stops after one that fails.
func (w *writer) rebuild(d *quorum.Decision) error {
	tasks := map[string]*task{}
	for _, t := range w.tasks {
		tasks[t.Dir] = t
	}
	apply := func(plans ...plan.Plan) (ok bool) {
		var stage []*task
		for _, p := range plans {
			place := p.Place
			if p.Becomes != "" {
				place.Dir = filepath.Join(place.LogDir, p.Becomes)
			}
			t := tasks[place.Dir]
			if t == nil {
				t = &task{Partition: place, home: w.dirs[slices.IndexFunc(w.dirs, func(d *logDir) bool { return d.Path == place.LogDir })]}
				w.tasks = append(w.tasks, t)
			}
			t.Unpack()
			t.Plan, stage = p, append(stage, t)
		}
		w.apply(stage)
		return len(sound(stage)) == len(stage)
	}
	if !apply(d.Partitions...) || !apply(d.Source.Plan) {
		return nil // the tasks have the errors
	}
	from := d.Source.Plan.Place
	if w.DryRun {
		from = d.Source.Plan.Over()
	}
	for _, c := range d.Copies {
		if c == d.Source {
			continue
		}
		if err := d.Give(c, from); err != nil || !apply(c.Plan) {
			return err
		}
	}
	return nil
}
