package check

import (
	"cmp"
	"fmt"
	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/chain"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/segfile"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Gone is a partition of which no segment is left.
type Gone struct {
	chain.Hole
	Aside string // a set-aside directory that may be it
}

// claim names a file that puts a partition in a log directory; "" if none does.
// A broker that was killed may have left lines of partitions that it no longer has.
func (e *Env) claim(home *LogDir, id checkpoint.Partition) string {
	if id.Topic == layout.MetadataTopic {
		return e.claimOnMetadata(home)
	}
	image, _ := e.Metadata() // its own check reports a failure
	node, meta := e.nodeOf(home), home.Files.Meta.Claims
	if image != nil && node != kraft.NoNode {
		replicas := image.Topics[id.Topic].Partitions[id.Number]
		i := slices.IndexFunc(replicas, func(r kraft.Replica) bool { return r.Node == node })
		switch {
		case i < 0 && image.Unread == 0:
			return ""
		case i >= 0 && meta.DirectoryID != "" && replicas[i].Directory == meta.DirectoryID:
			return cmp.Or(lineOf(home, id), layout.MetadataTopic+"-0")
		}
	}
	if all, err := home.All(); err == nil && image == nil && slices.ContainsFunc(all.Aside, func(a layout.Aside) bool { return a.Partition == id && a.Kind == layout.Delete }) {
		return ""
	}
	return lineOf(home, id)
}

// lineOf names a checkpoint with a line for the partition, if the other agrees.
func lineOf(home *LogDir, id checkpoint.Partition) (witness string) {
	for _, name := range []string{checkpoint.RecoveryPoint, checkpoint.HighWaterMark} {
		file := home.Files.Checkpoints[name]
		if _, ok := home.Files.Line(name, id); ok && file.Sound() {
			witness = file.Path
		} else if len(file.Claims) > 0 && file.Sound() {
			return ""
		}
	}
	return witness
}

// claimOnMetadata is claim for the metadata log, which a KRaft node that has
// run keeps in one of its directories. Those not asked for are sought nearby.
func (e *Env) claimOnMetadata(home *LogDir) string {
	meta := home.Files.Meta
	if meta.Claims.Version != "1" || e.MetadataDir != "" || len(home.Files.Checkpoints[checkpoint.RecoveryPoint].Claims) == 0 {
		return ""
	}
	parent := filepath.Dir(home.Source.Real(home.Path))
	nearby, _ := home.Source.ReadDir(parent) // what cannot be read excuses nothing
	for _, entry := range nearby {
		dir := filepath.Join(parent, entry.Name)
		if has, _ := source.Exists(home.Source, filepath.Join(dir, layout.MetadataTopic+"-0")); has {
			other, err := evidence.OfLogDir(home.Source, dir, true)
			if err == nil && other.Meta.Claims.ClusterID == meta.Claims.ClusterID && other.Meta.Claims.NodeID == meta.Claims.NodeID && other.Meta.Claims.DirectoryID != meta.Claims.DirectoryID {
				return ""
			}
		}
	}
	return meta.Path
}

// Absent lists the partitions that belong in a log directory, and are in none of
// those that were asked for.
func (e *Env) Absent(home *LogDir) (absent []layout.Partition) {
	if !home.Whole || home.Path == "" || home.Files.Live {
		return nil
	}
	seen := map[checkpoint.Partition]bool{}
	for _, d := range e.Inventory {
		for _, p := range d.Asked {
			seen[p.Partition] = true
		}
	}
	consider := func(id checkpoint.Partition) {
		if !seen[id] && e.claim(home, id) != "" && !strings.ContainsAny(id.Topic, `/\`) {
			absent = append(absent, layout.Partition{Partition: id, Source: home.Source, Dir: filepath.Join(home.Path, fmt.Sprintf("%s-%d", id.Topic, id.Number)), LogDir: home.Path})
		}
		seen[id] = true
	}
	if i := slices.IndexFunc(e.Inventory, func(d *layout.LogDir) bool { return d.Whole && d.Path != "" }); e.Inventory[i] == home.LogDir {
		consider(checkpoint.Partition{Topic: layout.MetadataTopic})
	}
	for _, name := range []string{checkpoint.HighWaterMark, checkpoint.RecoveryPoint} {
		for _, line := range home.Files.Checkpoints[name].Claims {
			consider(line.Partition)
		}
	}
	if image, _ := e.Metadata(); image != nil { // its own check reports a failure
		for name, topic := range image.Topics {
			for number := range topic.Partitions {
				consider(checkpoint.Partition{Topic: name, Number: number})
			}
		}
	}
	slices.SortFunc(absent, func(a, b layout.Partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Number, b.Number))
	})
	return absent
}

// checkGone reports a partition that has no segment, and should.
func (p *Diagnosis) checkGone() error {
	if len(p.Segments) > 0 || p.Live || p.File != "" {
		return nil
	}
	hole, err := segfile.HoleBefore(p.Files, -1)
	if err != nil || hole == nil && !p.Absent {
		return err
	}
	start, _ := p.Files.Line(checkpoint.LogStart)
	p.Gone = &Gone{Hole: chain.Hole{Range: checkpoint.Range{First: start, Last: start - 1}}}
	f := p.add(MissingOffsets, Error, p.Dir, p.Gone)
	if hole != nil {
		p.Gone.Hole, f.First, f.Last = *hole, &hole.First, &hole.Last
	}
	if !p.Absent {
		return nil
	}
	all, err := p.Home.All()
	if err != nil {
		return err
	}
	f.Code, p.Gone.Witness = MissingPartition, p.claim(p.Home, p.Partition.Partition)
	want, err := p.OwnTopicID()
	for _, a := range all.Aside {
		if a.Partition == p.Partition.Partition && a.Kind != layout.Future {
			if id, _ := evidence.TopicID(p.Source, a.Dir); want == "" || id.Claims == want { // its own check reports a failure
				p.Gone.Aside = a.Dir
			}
		}
	}
	return err
}

func (g *Gone) words(p *Diagnosis, f *Finding) Words {
	w := Words{Message: "no segment is left: " + g.Error(), Broker: Codes[Rank(MissingPartition)].broker}
	if p.Absent {
		w.Message = "it is gone, though " + filepath.Base(g.Witness) + " puts it here"
	}
	if p.Absent && f.First != nil {
		w.Message += ", with " + say.Offsets(g.First, g.Last)
	}
	if g.Aside != "" {
		w.Fix = "a set-aside directory has its name: mv " + say.QuotePath(g.Aside) + " " + say.QuotePath(p.Dir)
	}
	if p.Topic == layout.MetadataTopic {
		w.Message = "this KRaft node has run, and its metadata log is not here; if that lies in another directory, name it too, or give it with --metadata"
		w.Broker = "fetches it from the quorum; but if no controller has a copy, every partition is renamed -stray"
	}
	return w
}

// OwnTopicID is the id in the partition's file. With no directory, it is the one
// in the metadata log, or that of all its siblings. It is "" if there is none.
func (p *Diagnosis) OwnTopicID() (string, error) {
	if !p.Absent {
		id, err := evidence.TopicID(p.Source, p.Dir)
		return id.Claims, err
	}
	if image, _ := p.Metadata(); image.TopicID(p.Topic) != "" { // its own check reports a failure
		return image.TopicID(p.Topic), nil
	}
	siblings, err := p.siblingIDs(p.Topic)
	if len(siblings) != 1 {
		return "", err
	}
	return slices.Collect(maps.Keys(siblings))[0], err
}
