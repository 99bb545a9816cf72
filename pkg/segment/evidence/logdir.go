package evidence

import (
	"path/filepath"
	"sync"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
)

// LogDir is what a log directory's own files claim.
type LogDir struct {
	// Live means that a broker or another logtool is writing there now.
	Live bool
	// Marker means that the last broker stopped cleanly, so the next checks nothing.
	Marker      bool
	Meta        Witness[checkpoint.Meta]
	ReadOffset  Witness[int64] // Graylog's
	Checkpoints map[string]Witness[[]checkpoint.Offset]

	lines    map[string]map[checkpoint.Partition]int64
	all      func() (*layout.Target, error)
	deleted  sync.Once
	deleting map[checkpoint.Partition]bool
}

// OfLogDir reads a log directory's files; dir may be "" for none. That must come
// before any log is read, so that beside a broker they cannot be ahead of it.
// held says that the caller has the lock.
func OfLogDir(t source.Tree, dir string, held bool) (d *LogDir, err error) {
	if d = new(LogDir); dir == "" {
		return d, nil
	}
	d.all = func() (*layout.Target, error) { return layout.Resolve(t, dir) }
	d.Live = !held && layout.LogDirLive(t, dir)
	if d.Marker, err = source.Exists(t, filepath.Join(dir, layout.Marker)); err != nil {
		return nil, err
	}
	if d.Meta, err = Meta(t, dir); err != nil {
		return nil, err
	}
	if d.ReadOffset, err = ReadOffset(t, dir); err != nil {
		return nil, err
	}
	d.Marker, d.Checkpoints, d.lines = d.Marker && !d.Live, map[string]Witness[[]checkpoint.Offset]{}, map[string]map[checkpoint.Partition]int64{}
	for _, name := range checkpoint.OffsetFiles {
		if d.Checkpoints[name], err = hear(t, filepath.Join(dir, name), checkpoint.ParseOffsets); err != nil {
			return nil, err
		}
		d.lines[name] = make(map[checkpoint.Partition]int64, len(d.Checkpoints[name].Claims))
		for _, line := range d.Checkpoints[name].Claims {
			d.lines[name][line.Partition] = line.Offset
		}
	}
	return d, nil
}

// Meta reads a log directory's meta.properties.
func Meta(t source.Tree, dir string) (Witness[checkpoint.Meta], error) {
	return hear(t, filepath.Join(dir, layout.MetaProperties), checkpoint.ParseMeta)
}

// ReadOffset reads the last offset that Graylog has processed.
func ReadOffset(t source.Tree, dir string) (Witness[int64], error) {
	return hear(t, filepath.Join(dir, checkpoint.ReadOffsetFile), checkpoint.ParseReadOffset)
}

// Quorum reads a metadata log's quorum-state.
func Quorum(t source.Tree, dir string) (Witness[checkpoint.Quorum], error) {
	return hear(t, filepath.Join(dir, layout.QuorumState), checkpoint.ParseQuorum)
}

// Line is a partition's offset in one of the checkpoints.
func (d *LogDir) Line(name string, p checkpoint.Partition) (offset int64, ok bool) {
	offset, ok = d.lines[name][p]
	return offset, ok
}
