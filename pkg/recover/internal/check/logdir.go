package check

import (
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/evidence"
)

// LogDir is a log directory with what its own files claim.
type LogDir struct {
	*layout.LogDir
	Files *evidence.LogDir
}

// BrokenCheckpoint is an offset checkpoint that a broker would refuse.
type BrokenCheckpoint struct {
	evidence.Witness[[]checkpoint.Offset]
}

func (c BrokenCheckpoint) words(_ *Diagnosis, f *Finding) Words {
	return Words{Message: "unreadable: " + c.Fault.Error(), Fix: say.Command("recover", filepath.Dir(f.Path))}
}

type foreignDirectory struct{}

func (foreignDirectory) words(_ *Diagnosis, f *Finding) Words {
	w := Words{Message: "a directory that is not named TOPIC-N, or TOPIC-N.ID with -delete, -future or -stray", Fix: "move it out of the log directory: " + moveOut(f.Path)}
	if name := filepath.Base(f.Path); name == "lost+found" {
		w.Fix = "point log.dirs below the mount point; or, if it is empty: rmdir " + say.QuotePath(f.Path)
	} else if layout.Loadable(name) {
		w.Message, w.Broker = "no topic can have this name", "loads it, and does not serve it"
	}
	return w
}

// Examine finds what belongs to no partition. narrow says that a partition
// which was asked for does not stand for the checkpoints too.
func (d *LogDir) Examine(narrow bool) (found []*Finding, err error) {
	asked := d.Whole || !narrow && slices.ContainsFunc(d.Asked, func(p layout.Partition) bool { return p.File == "" })
	for _, name := range checkpoint.OffsetFiles {
		if file := d.Files.Checkpoints[name]; file.Fault != nil && (asked || slices.Contains(d.Named, name)) {
			found = append(found, &Finding{Code: CheckpointWrong, Severity: Error, Path: file.Path, Fact: BrokenCheckpoint{file}})
		}
	}
	if !d.Whole || d.Path == "" {
		return found, nil
	}
	all, err := d.All()
	if err != nil {
		return nil, err
	}
	for _, dir := range all.Foreign {
		found = append(found, &Finding{Code: ForeignDirectory, Severity: Error, Path: dir, Fact: foreignDirectory{}})
	}
	owners, err := checkOwners(d.Source, d.Path, slices.DeleteFunc(slices.Clone(all.Entries), func(e source.Entry) bool {
		return e.Name != layout.LockFile && e.Name != layout.MetaProperties && !slices.Contains(checkpoint.OffsetFiles, e.Name) && !e.Type.IsDir()
	}))
	return append(found, owners...), err
}

// LinePastEnd is a partition's line in a checkpoint that lies past its log end.
type LinePastEnd struct {
	Offset int64
	Want   int64
	Tiered bool // the line also covers remote data
}

func (l LinePastEnd) words(p *Diagnosis, f *Finding) Words {
	w := Words{Message: fmt.Sprintf("%s-%d stands at %d, past its log end, %d", p.Topic, p.Number, l.Offset, p.End()), Broker: "corrects it"}
	if f.Severity == Error {
		w.Broker = "deletes every segment of the partition"
	}
	if l.Tiered {
		w.Fix = "the topic is tiered, so this line also covers remote data; copy the partition from a replica"
	}
	return w
}

// checkLines holds a partition's lines in the checkpoints against its log.
func (p *Diagnosis) checkLines() error {
	for _, name := range checkpoint.OffsetFiles {
		offset, _ := p.Files.Line(name)
		if offset <= p.End() || !p.endKnown() || len(p.Segments) == 0 {
			continue
		}
		line, severity := LinePastEnd{Offset: offset, Want: p.End()}, Warning
		if name == checkpoint.LogStart { // the log end would hide every record
			severity, line.Want, line.Tiered = Error, p.Segments[0].Base, p.Settings().Tiered
		}
		p.add(CheckpointWrong, severity, p.Files.LogDir.Checkpoints[name].Path, line).PastEnd = true
	}
	return p.checkReadOffset()
}

type duplicate struct{ other string }

func (d duplicate) words(_ *Diagnosis, f *Finding) Words {
	return Words{Message: "the same partition is in " + d.other, Fix: "move the shorter one out of its log directory. To compare them: " + say.Command("diff", d.other, say.QuotePath(f.Path))}
}

// Duplicates finds partitions that stand in two of the log directories given.
func (e *Env) Duplicates() (found []*Finding) {
	first := map[checkpoint.Partition]string{}
	for _, d := range e.Inventory {
		for _, p := range d.Asked {
			if other, ok := first[p.Partition]; ok && d.Whole && d.Path != "" {
				found = append(found, &Finding{Code: DuplicatePartition, Severity: Error, Path: p.Dir, Fact: duplicate{other}})
			} else if d.Whole && d.Path != "" {
				first[p.Partition] = p.Dir
			}
		}
	}
	return found
}
