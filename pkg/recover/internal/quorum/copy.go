package quorum

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
)

// State is how a node's copy of the metadata log was found.
type State string

// The states.
const (
	None    State = "none"
	Sound   State = "sound"
	Damaged State = "damaged"
	// Other is a log that was begun anew, or has missed the cluster's topics.
	Other State = "other"
	// Built is one that was made from the partitions, and not started yet.
	Built State = "built"
)

// Copy is a node's metadata log, or the place for it.
type Copy struct {
	Node  int32
	State State
	Found Reach
	Plan  plan.Plan

	home    *check.LogDir
	env     *check.Env
	quorum  checkpoint.Quorum
	filled  bool         // from another
	reading              // with the plan laid over it, as is the next
	image   *kraft.Image // nil unless it is whole
}

// addNode finds a node's copy. Without one, its place is the first directory given.
func (d *Decision) addNode(node layout.Node, homes map[*layout.LogDir]*check.LogDir) error {
	c := &Copy{Node: node.ID, State: None, home: homes[node.Dirs[0]], Plan: plan.Plan{Creates: true}}
	for _, dir := range node.Dirs {
		switch has, err := source.Exists(dir.Source, filepath.Join(dir.Path, layout.MetadataLog)); {
		case err != nil:
			return err
		case has && !c.Plan.Creates:
			return fmt.Errorf("%s: holds a %s, as %s of the same node does; move out the one that is not in its metadata.log.dir", dir.Path, layout.MetadataLog, c.home.Path)
		case has:
			c.home, c.Plan.Creates = homes[dir], false
		}
		d.disks[homes[dir].Files.Meta.Claims.DirectoryID] = dir.Path
		if err := d.addHoldings(node.ID, homes[dir]); err != nil {
			return err
		}
	}
	home := c.home
	c.Plan.Place = layout.Partition{Partition: checkpoint.Partition{Topic: layout.MetadataTopic}, Source: home.Source, Dir: filepath.Join(home.Path, layout.MetadataLog), LogDir: home.Path}
	c.env = &check.Env{Ctx: d.ctx, Inventory: layout.Inventory{home.LogDir}, Meter: check.NewMeter(0, nil, nil), Workers: 1, Held: true, Interval: derive.DefaultInterval}
	if d.Copies = append(d.Copies, c); c.Plan.Creates {
		if len(node.Dirs) > 1 {
			d.warn(fmt.Sprintf("%s: the metadata log goes here, since it is the first of node %d's directories given. It must be that node's metadata.log.dir, or else the first of its log.dirs", home.Path, node.ID))
		}
		return nil
	}
	state, err := evidence.Quorum(home.Source, c.dir())
	if err == nil {
		err = c.mend(nil, nil)
	}
	c.quorum, c.Found, d.epoch = state.Claims, c.Reach, max(d.epoch, c.topEpoch+1, state.Claims.Epoch+1)
	switch {
	case c.End == 0:
	case c.image == nil:
		c.State = Damaged
	case c.image.Complete && c.image.Bootstrapped() && c.image.Electors == nil:
		c.State = Built
	default:
		c.State = Sound
	}
	return err
}

func (c *Copy) dir() string { return c.Plan.Place.Dir }

// mend adds to the plan what recover would do, with another copy as the replica,
// and reads the result. edited has the logs that are new to it.
func (c *Copy) mend(from *Copy, edited map[string]bool) error {
	var wish mend.Wish
	if from != nil {
		wish.Replicas = []*mend.Replica{{Name: from.dir(), Target: &layout.Target{Partitions: []layout.Partition{from.Plan.Place}}}}
	}
	diagnosis, err := c.env.Examine(c.Plan.Over(), c.home, check.Scope{Edited: edited})
	if err != nil {
		return err
	}
	result, err := mend.Recover(diagnosis, wish)
	if err != nil {
		return err
	}
	c.Plan = c.Plan.Then(result.Plan)
	over := c.Plan.Over()
	if c.reading, err = read(c.env.Ctx, over, false); err != nil {
		return err
	}
	if c.image, err = kraft.ReadImage(c.env.Ctx, over.Source, over.Dir); c.image == nil {
		return err
	}
	if err := c.image.Known(); err != nil {
		return fmt.Errorf("%s: %w", c.dir(), err)
	}
	if slices.ContainsFunc(result.Findings, func(f mend.Told) bool { return f.Severity == check.Error && f.Code != check.Ownership }) {
		c.image = nil
	}
	return nil
}

// fill mends a copy from another, unless that one is of another history.
func (c *Copy) fill(from *Copy) error {
	if from == c || from.State == None {
		return nil
	}
	filled := *c
	if !c.filled { // a torn tail is then filled, and not first given up
		filled.Plan, filled.filled = plan.Plan{Place: c.Plan.Place}, true
	}
	if err := filled.mend(from, nil); mend.Diverged(err) {
		return nil
	} else if err != nil {
		return err
	}
	*c = filled
	c.Plan.Lost = slices.DeleteFunc(c.Plan.Lost, func(l plan.Loss) bool { return l.LastOffset != nil && *l.LastOffset < c.End })
	return nil
}

// mendCopies fills each damaged copy from the others, the best first, until it is whole.
func (d *Decision) mendCopies() error {
	for _, c := range d.Copies {
		for _, from := range d.bestFirst() {
			if c.State == Damaged && c.image == nil {
				if err := c.fill(from); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// bestFirst puts a copy that needs no mending before its equals.
func (d *Decision) bestFirst() []*Copy {
	return slices.SortedStableFunc(slices.Values(d.Copies), func(a, b *Copy) int {
		return cmp.Or(b.compare(a.Reach), len(a.Plan.Changes)-len(b.Plan.Changes))
	})
}

// voters are those that the copy knows of.
func (c *Copy) voters() (nodes []int32) {
	image := cmp.Or(c.image, new(kraft.Image))
	for _, v := range image.Voters {
		nodes = append(nodes, v.Node)
	}
	if nodes == nil {
		nodes = c.stated()
	}
	if nodes == nil {
		nodes = image.Electors
	}
	return slices.Compact(slices.Sorted(slices.Values(nodes)))
}

// stated are the static voters in its quorum-state.
func (c *Copy) stated() (nodes []int32) {
	for _, v := range c.quorum.Voters {
		nodes = append(nodes, v.ID)
	}
	return nodes
}
