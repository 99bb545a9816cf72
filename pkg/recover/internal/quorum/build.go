package quorum

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/recover/internal/say"
)

const (
	// lastOfKafka3 is the metadata version of 3.9, which later releases run too.
	// Earlier ones leave theirs in bootstrap.checkpoint.
	lastOfKafka3 = 21
	// spareProducers covers the ids that were handed out and are in no log.
	spareProducers = 1_000_000_000
)

// build plans a log that is made from the partitions.
func (d *Decision) build() error {
	if len(d.holdings) == 0 {
		return errors.New("the directories hold no copy of the metadata log, and no partition to build one from; give those of the brokers too")
	}
	features, err1 := d.features()
	voters, err2 := d.newVoters()
	if err := cmp.Or(err1, err2); err != nil {
		return err
	}
	if d.checkListed(); !d.Quick {
		err := d.each(d.holdings, func(h *holding) (err error) {
			h.reading, err = read(d.ctx, h.Partition, false)
			return err
		})
		if err != nil {
			return err
		}
	}
	if err := d.gatherTopics(); err != nil || len(d.Refusals) > 0 {
		return err
	}
	var top int64
	for _, h := range d.holdings {
		top = max(top, h.topProducer)
	}
	encode := func(epoch int32, time int64) ([]byte, error) {
		draft := kraft.Draft{Epoch: epoch, Time: time}
		if len(voters) > 0 {
			draft.Quorum(voters)
		}
		draft.Features(features)
		draft.ProducerIDs((top/spareProducers + 2) * spareProducers)
		for _, t := range d.Topics {
			t.write(&draft)
		}
		return draft.Bytes()
	}
	d.Built = true
	if c := d.bestFirst()[0]; c.State == Built && c.Epoch == d.epoch-1 { // an earlier run may have made just this
		data, err1 := encode(c.Epoch, c.time)
		has, err2 := source.ReadFile(c.home.Source, layout.Path(c.dir(), 0, layout.Log))
		if err := cmp.Or(err1, err2); err != nil || bytes.Equal(data, has) {
			d.Source = c
			return err
		}
	}
	data, err := encode(max(d.epoch, 1), d.Time)
	if err != nil {
		return err
	}
	d.Source = d.Copies[0]
	was := *d.Source
	if err := d.Source.replace(segment(0, max(d.epoch, 1), data, nil), "build", "make a metadata log of "+say.Plural(int64(len(d.Topics)), "topic")+" from the partitions"); err != nil {
		return err
	}
	_, d.Source.Plan.Lost, err = d.compare(&was, d.Source.Plan.Over())
	return err
}

// features takes the levels that formatting, or a log that is given up, has left on
// any node; the lowest, which all can run.
func (d *Decision) features() (levels map[string]int16, err error) {
	for _, c := range d.Copies {
		found := map[string]map[string]int16{c.dir(): cmp.Or(c.image, new(kraft.Image)).Features}
		for _, path := range []string{filepath.Join(c.home.Path, layout.Bootstrap), layout.Path(c.dir(), 0, "-0000000000"+layout.KRaftSnapshot)} {
			if found[path], err = kraft.Proposed(d.ctx, c.home.Source, path); err != nil {
				return nil, err
			}
		}
		for _, path := range slices.Sorted(maps.Keys(found)) {
			if err := (&kraft.Image{Features: found[path]}).Known(); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			if level := found[path][kraft.MetadataVersion]; level > 0 && (levels == nil || level < levels[kraft.MetadataVersion]) {
				levels = maps.Clone(found[path])
			}
		}
	}
	if levels == nil {
		levels = map[string]int16{kraft.MetadataVersion: lastOfKafka3}
	}
	// It needs settings that a controller writes only as it turns the feature on.
	delete(levels, "eligible.leader.replicas.version")
	return levels, nil
}

// newVoters gives those of a dynamic quorum, with the directory ids that they have now.
func (d *Decision) newVoters() (voters []kraft.Voter, err error) {
	voters = slices.Clone(d.Wish.Voters)
	for _, c := range d.bestFirst() {
		if len(voters) == 0 && c.image != nil {
			voters = slices.DeleteFunc(c.image.Addresses(), func(v kraft.Voter) bool { return slices.Contains(d.Gone, v.Node) })
		}
	}
	for i, v := range voters {
		c := d.copyOf(v.Node)
		if c == nil {
			return nil, fmt.Errorf("node %d is a voter, and no directory of it was given; give one, formatted anew if need be, or add --gone %d", v.Node, v.Node)
		}
		if voters[i].Directory = c.home.Files.Meta.Claims.DirectoryID; voters[i].Directory == "" {
			return nil, fmt.Errorf("%s: has no directory.id, which a voter of a dynamic quorum needs", c.home.Files.Meta.Path)
		}
		d.Voters = append(d.Voters, v.Node)
	}
	if d.Voters = slices.Compact(slices.Sorted(slices.Values(d.Voters))); len(voters) == 0 {
		d.warn("no disk names the voters, so the log is for a static quorum. If the nodes have no controller.quorum.voters, run this again with --voter for each controller")
	}
	return voters, nil
}

// checkListed refuses to do without a node that any disk has heard of.
func (d *Decision) checkListed() {
	var listed []int32
	for _, c := range d.Copies {
		listed = slices.Concat(listed, c.voters(), brokers(cmp.Or(c.image, new(kraft.Image))))
	}
	if missing := d.missing(listed); len(missing) > 0 {
		d.refuse(fmt.Sprintf("what is left of the metadata lists %s, of which no directory was given; all that is stored there would become strays. Give those too; or if they are lost for good, add --gone %s", named(missing), list(missing, ",")))
	}
}
