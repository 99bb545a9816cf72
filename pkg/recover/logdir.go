package recover

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/journal"
)

// logDir is a broker's log directory. With no path it stands for none.
type logDir struct {
	job     *job
	path    string
	whole   bool     // all of it was asked for
	named   []string // files of it that were asked for
	parts   []*part
	foreign []string

	live, marker, kraft bool
	checkpoints         map[string]*offsetFile
	// all lists every partition in it, asked for or not.
	all func() ([]layout.Partition, error)
}

type offsetFile struct {
	lines   []checkpoint.Offset // the sound ones
	offsets map[checkpoint.Partition]int64
	broken  error
	blocked bool // its repair needs --force
}

var kraftProperties = regexp.MustCompile(`(?m)^version\s*=\s*1\s*$`)

func newLogDir(j *job, path string) *logDir {
	d := &logDir{job: j, path: path, checkpoints: map[string]*offsetFile{}}
	for _, name := range checkpoint.OffsetFiles {
		d.checkpoints[name] = &offsetFile{offsets: map[checkpoint.Partition]int64{}}
	}
	d.all = sync.OnceValues(func() ([]layout.Partition, error) {
		if path == "" {
			return nil, nil
		}
		target, err := layout.Resolve(vfs.Host, path)
		if err != nil {
			return nil, err
		}
		return target.Partitions, nil
	})
	return d
}

// load reads the checkpoints. That comes before any log is read, so that beside
// a running broker they cannot be ahead of it.
func (d *logDir) load() (err error) {
	if d.path == "" {
		return nil
	}
	d.live = !d.job.writing && layout.LogDirLive(vfs.Host, d.path)
	if d.marker, err = source.Exists(vfs.Host, filepath.Join(d.path, layout.Marker)); err != nil {
		return err
	}
	properties, err := readOptional(filepath.Join(d.path, layout.MetaProperties))
	if err != nil {
		return err
	}
	d.kraft, d.marker = kraftProperties.Match(properties), d.marker && !d.live
	for _, name := range checkpoint.OffsetFiles {
		file := d.checkpoints[name]
		clear(file.offsets)
		data, err := readOptional(filepath.Join(d.path, name))
		if err != nil {
			return err
		}
		file.lines, file.broken = checkpoint.ParseOffsets(data)
		for _, line := range file.lines {
			file.offsets[line.Partition] = line.Offset
		}
	}
	return nil
}

// asked reports whether a checkpoint is part of what was asked for.
func (d *logDir) asked(name string) bool {
	return d.whole || slices.Contains(d.named, name) || slices.ContainsFunc(d.parts, func(p *part) bool { return p.File == "" && !p.narrow })
}

// rewrites reports whether a checkpoint is to be rewritten whole.
func (d *logDir) rewrites(name string) bool {
	return d.checkpoints[name].broken != nil && !d.checkpoints[name].blocked && d.asked(name)
}

// findings are those that belong to no partition.
func (d *logDir) findings() ([]*finding, error) {
	var found []*finding
	for _, name := range checkpoint.OffsetFiles {
		if file := d.checkpoints[name]; file.broken != nil && d.asked(name) {
			f := newFinding(checkpointWrong, Error, filepath.Join(d.path, name), "unreadable: "+file.broken.Error()).fix(command("recover", d.path))
			if !file.blocked {
				f.repair = d.rewrite(name)
			}
			found = append(found, f)
		}
	}
	for _, dir := range d.foreign {
		advice := fmt.Sprintf("move it out of the log directory: mv %s %s", quotePath(dir), quotePath(filepath.Join(d.path, "..")))
		if filepath.Base(dir) == "lost+found" {
			advice = fmt.Sprintf("if it is empty, rmdir %s; better, point log.dirs below the mount point", quotePath(dir))
		}
		found = append(found, newFinding(foreignDirectory, Error, dir, "a directory that is not named TOPIC-N").fix(advice))
	}
	if !d.whole || d.path == "" {
		return found, nil
	}
	entries, err := vfs.Host.ReadDir(d.path)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e source.Entry) bool {
		return e.Name != layout.LockFile && e.Name != layout.MetaProperties && !slices.Contains(checkpoint.OffsetFiles, e.Name) && !e.Type.IsDir()
	})
	owners, err := checkOwners(d.path, entries)
	return append(found, owners...), err
}

// rewrite repairs an unreadable checkpoint: its sound lines, as the partitions'
// repairs leave them.
func (d *logDir) rewrite(name string) *repair {
	lines, path := slices.Clone(d.checkpoints[name].lines), filepath.Join(d.path, name)
	corrected := map[checkpoint.Partition]int64{}
	for _, p := range d.parts {
		if offset, ok := p.corrected[name]; ok {
			corrected[p.Partition.Partition] = offset
		}
	}
	for i, line := range lines {
		if offset, ok := corrected[line.Partition]; ok {
			lines[i].Offset = offset
		}
	}
	text := "rewrite it with its " + plural(int64(len(lines)), "sound line")
	if name == checkpoint.LogStart {
		text += "; records deleted from a partition that has lost its line may return"
	}
	return &repair{Action{"rewrite", path, text}, []journal.Change{{Path: path, Content: journal.Bytes(checkpoint.FormatOffsets(lines))}}}
}

// checkLines holds a partition's lines in the checkpoints against its log.
func (p *part) checkLines() {
	p.corrected = map[string]int64{}
	for _, name := range checkpoint.OffsetFiles {
		file, end := p.dir.checkpoints[name], p.end()
		offset, ok := file.offsets[p.Partition.Partition]
		if !ok || offset <= end || !p.endKnown() || len(p.segments) == 0 {
			continue
		}
		path := filepath.Join(p.dir.path, name)
		f := p.add(checkpointWrong, Warning, path, "%s-%d stands at %d, past its log end, %d", p.Topic, p.Number, offset, end).broker("corrects it")
		if f.pastEnd = true; name == checkpoint.LogStart {
			// The log end would hide every record.
			f.Severity, f.Broker, end = Error, "deletes every segment of the partition", p.segments[0].Base
			if p.settings().Tiered {
				f.fix("the topic is tiered, so this line also covers remote data; copy the partition from a replica")
				continue
			}
		}
		p.mends(f, "set-line", fmt.Sprintf("set %s-%d to %d", p.Topic, p.Number, end),
			journal.Change{Path: path, Line: &checkpoint.Offset{Partition: p.Partition.Partition, Offset: end}, Was: offset})
		if file.broken != nil && f.repair != nil && !p.tailRemains() {
			p.corrected[name], f.repair.changes = end, nil
		}
	}
}

// duplicates finds partitions that stand in two of the log directories given.
func (j *job) duplicates() (found []*finding) {
	first := map[checkpoint.Partition]*part{}
	for _, p := range j.parts {
		if !p.dir.whole || p.dir.path == "" {
			continue
		}
		if other, ok := first[p.Partition.Partition]; ok {
			found = append(found, newFinding(duplicatePartition, Error, p.Dir, "the same partition is in "+other.Dir).
				fix(command("diff", other.Dir, quotePath(p.Dir))+", then move the shorter one out of its log directory"))
		} else {
			first[p.Partition.Partition] = p
		}
	}
	return found
}
