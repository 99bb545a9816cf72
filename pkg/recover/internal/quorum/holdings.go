package quorum

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/segment/evidence"
)

// holding is one directory of a partition, on one node.
type holding struct {
	layout.Partition
	reading
	node  int32
	home  *check.LogDir
	stray bool
	id    string // of its topic; "" if it does not tell
}

func (h *holding) name() string { return nameOf(h.Partition.Partition) }

func nameOf(p checkpoint.Partition) string { return fmt.Sprintf("%s-%d", p.Topic, p.Number) }

func (d *Decision) addHoldings(node int32, home *check.LogDir) error {
	all, err := home.All()
	if err != nil {
		return err
	}
	add := func(place layout.Partition, stray bool) {
		if place.Topic != layout.MetadataTopic {
			d.holdings = append(d.holdings, &holding{Partition: place, node: node, home: home, stray: stray})
		}
	}
	for _, place := range all.Partitions {
		add(place, false)
	}
	for _, a := range all.Aside {
		if a.Kind == layout.Stray {
			add(layout.Partition{Partition: a.Partition, Source: home.Source, Dir: a.Dir, LogDir: home.Path}, true)
		}
	}
	return nil
}

// readHoldings reads their ends, and sorts them by partition and node.
func (d *Decision) readHoldings() error {
	slices.SortStableFunc(d.holdings, func(a, b *holding) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Number, b.Number), cmp.Compare(a.node, b.node))
	})
	return d.each(d.holdings, func(h *holding) error {
		id, err := evidence.TopicID(h.Source, h.Dir)
		if h.id = id.Claims; err == nil {
			h.reading, err = read(d.ctx, h.Partition, true)
		}
		return err
	})
}

func (d *Decision) each(holdings []*holding, work func(*holding) error) error {
	group, ctx := errgroup.WithContext(d.ctx)
	group.SetLimit(d.Jobs)
	for _, h := range holdings {
		if ctx.Err() == nil {
			group.Go(func() error { return work(h) })
		}
	}
	return cmp.Or(group.Wait(), d.ctx.Err())
}

// runs splits sorted holdings into those that are alike.
func runs(holdings []*holding, alike func(a, b *holding) bool) (all [][]*holding) {
	for from, i := 0, 1; i <= len(holdings); i++ {
		if i == len(holdings) || !alike(holdings[from], holdings[i]) {
			all, from = append(all, holdings[from:i]), i
		}
	}
	return all
}

func samePartition(a, b *holding) bool { return a.Partition.Partition == b.Partition.Partition }
func sameReplica(a, b *holding) bool   { return samePartition(a, b) && a.node == b.node }

// serving picks, of one node's directories of a partition, that which is to be
// served under a topic id. One in place gives way only to a stray that has more,
// and that can take its very place.
func serving(holdings []*holding, id string) (best *holding) {
	if i := slices.IndexFunc(holdings, func(h *holding) bool { return !h.stray && cmp.Or(h.id, id) == id }); i >= 0 {
		best = holdings[i]
	}
	live := best
	for _, h := range holdings {
		if h.stray && h.id == id && (live == nil || live.home == h.home) && (best == nil || h.compare(best.Reach) > 0) {
			best = h
		}
	}
	return best
}

// takeBack plans to give a stray its name again. The checkpoints' lines for the
// directory that has the name would make a broker delete or skip its records.
func (d *Decision) takeBack(h *holding, beside []*holding) {
	p := plan.Plan{Place: h.Partition, Becomes: h.name()}
	text := "take it back under its partition's name"
	if slices.ContainsFunc(beside, func(o *holding) bool { return !o.stray && o.home == h.home }) {
		text += ", and make a stray of the directory that has it"
		for _, name := range checkpoint.OffsetFiles {
			if offset, _ := h.home.Files.Line(name, h.Partition.Partition); offset > 0 {
				// Nor may an undo put the line back, as that comes before its rename.
				p.Changes = append(p.Changes, plan.Change{Path: filepath.Join(h.LogDir, name), Line: &checkpoint.Offset{Partition: h.Partition.Partition}})
			}
		}
	}
	p.Actions = []plan.Action{{Action: "rename", Path: h.Dir, Message: text}}
	d.Partitions = append(d.Partitions, p)
}
