package quorum

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/align"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/partition/logview"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/segment/evidence"
)

// Give plans to make a copy the same log as the source. from is the source as its
// own plan leaves it.
func (d *Decision) Give(c *Copy, from layout.Partition) error {
	same, lost, err := d.compare(c, from)
	if err != nil {
		return err
	}
	if !same {
		listing, err := layout.List(from.Source, from.Dir)
		if err != nil {
			return err
		}
		files := map[string]plan.Content{}
		for _, e := range listing.Entries {
			if _, suffix, _ := layout.Parse(e.Name); suffix == layout.Log || layout.IsKRaftSnapshot(e.Name) || e.Name == checkpoint.EpochFile {
				path := filepath.Join(from.Dir, e.Name)
				info, err := from.Source.Stat(path)
				if files[e.Name] = plan.Range(from.Source, path, 0, info.Size); err != nil {
					return err
				}
			}
		}
		if err := c.replace(files, "copy", fmt.Sprintf("give it node %d's metadata log", d.Source.Node)); err != nil {
			return err
		}
		c.Plan.Lost = lost
	}
	d.identify(c, !same)
	return nil
}

// compare reports whether a copy needs nothing of the source, and what it alone has.
func (d *Decision) compare(c *Copy, from layout.Partition) (same bool, lost []plan.Loss, err error) {
	if c.State == None {
		return false, nil, nil
	}
	var pair []*align.Replica
	for _, place := range []layout.Partition{from, c.Plan.Place} {
		log, err := logview.Open(place, new(evidence.LogDir))
		if err != nil {
			return false, nil, err
		}
		replica, err := align.Open(d.ctx, log)
		if pair = append(pair, replica); err != nil {
			return false, nil, err
		}
	}
	same = c.image != nil && !c.Plan.AltersLog && c.Reach == d.Source.Reach
	err = align.Walk(d.ctx, pair, func(s *align.Step) error {
		if s.Has[1] == 1 && s.Has[0] != align.Before {
			if same = false; lost == nil {
				lost = []plan.Loss{{Path: c.dir(), FirstOffset: new(s.From)}}
			}
			lost[0].LastOffset = new(s.To - 1)
		}
		return nil
	})
	if lost != nil && err == nil {
		lost[0].Bytes, err = layout.Aside{Dir: c.dir()}.Bytes(c.home.Source)
	}
	return same, lost, err
}

// replace drops the plan for one that puts other files in the place of the log's.
func (c *Copy) replace(files map[string]plan.Content, action, text string) error {
	entries, err := c.home.Source.ReadDir(c.dir())
	if err != nil && !source.Missing(err) {
		return err
	}
	c.Plan = plan.Plan{Place: c.Plan.Place, Creates: c.Plan.Creates}
	files[checkpoint.TopicIDFile] = plan.Bytes(checkpoint.FormatTopicID(kraft.MetadataTopicID))
	for _, e := range entries {
		_, replaced := files[e.Name]
		if _, _, numbered := layout.Parse(e.Name); !replaced && (numbered || e.Name == checkpoint.EpochFile || e.Name == layout.QuorumState) {
			c.Plan.Changes = append(c.Plan.Changes, plan.Change{Path: filepath.Join(c.dir(), e.Name), Remove: true})
		}
	}
	return c.add(files, action, text)
}

// add plans files with the indexes that follow from them, and sees that the log is whole.
func (c *Copy) add(files map[string]plan.Content, action, text string) error {
	edited, told := map[string]bool{}, slices.Clone(c.Plan.Actions)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(c.dir(), name)
		if c.Plan = c.Plan.With(plan.Change{Path: path, Content: files[name]}); filepath.Ext(name) == layout.Log {
			edited[path] = true
		}
	}
	if err := c.mend(nil, edited); err != nil {
		return err
	} else if c.image == nil {
		return fmt.Errorf("%s: would not be a whole metadata log even so; move it out of the log directory, and run this again", c.dir())
	}
	c.Plan.Actions, c.Plan.AltersLog = append(told, plan.Action{Action: action, Path: c.dir(), Message: text}), true
	return nil
}

// extend adds a draft to the source's log, as a segment of a new epoch.
func (d *Decision) extend(draft *kraft.Draft, text string) error {
	c, over := d.Source, d.Source.Plan.Over()
	data, err1 := draft.Bytes()
	epochs, err2 := evidence.Epochs(over.Source, over.Dir)
	if err := cmp.Or(err1, err2); err != nil {
		return err
	}
	return c.add(segment(c.End, draft.Epoch, data, epochs.Claims), "append", text)
}

func segment(base int64, epoch int32, data []byte, earlier []checkpoint.Epoch) map[string]plan.Content {
	epochs := checkpoint.AssignEpoch(earlier, checkpoint.Epoch{Epoch: epoch, StartOffset: base})
	return map[string]plan.Content{layout.Name(base, layout.Log): plan.Bytes(data), checkpoint.EpochFile: plan.Bytes(checkpoint.FormatEpochs(epochs))}
}

// identify plans the files by which a node takes part in elections. One whose log
// has changed begins in an epoch that is new to all, so that it cannot vote twice.
func (d *Decision) identify(c *Copy, changed bool) {
	write := func(path string, data []byte, text string) {
		c.Plan = c.Plan.With(plan.Change{Path: path, Content: plan.Bytes(data)})
		c.Plan.Actions = append(c.Plan.Actions, plan.Action{Action: "write", Path: path, Message: text})
	}
	if meta := c.home.Files.Meta; d.voterID(c) != "" {
		meta.Claims.DirectoryID = d.voterID(c)
		write(meta.Path, checkpoint.FormatMeta(meta.Claims), "give it the directory id by which the quorum knows this voter")
	}
	var static []int32
	if !d.Built && d.image.Voters == nil {
		static = d.Voters
		changed = changed || len(d.remaining(c.stated())) < len(c.stated())
	}
	if changed && !d.Built && len(d.Voters) > 0 {
		write(filepath.Join(c.dir(), layout.QuorumState), checkpoint.FormatQuorum(d.epoch, static), fmt.Sprintf("begin at epoch %d, with no leader", d.epoch))
	}
}
