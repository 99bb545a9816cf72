package partition

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/segment/evidence"
)

// origin is what the views of one path share: where that lay when they were opened,
// and the files of its log directory, which are read again when they have changed.
type origin struct {
	given, abs     string
	logDir, absLog string
	anchored       func() (*layout.Target, error) // what abs stands for

	mu    sync.Mutex
	stamp stamp
	files *evidence.LogDir
	from  string // the path by which they were read
}

// stamp tells one state of a log directory's files from another.
type stamp struct {
	sizes, times [5]int64
	starts       string // whole, since it may change twice in one tick of the clock
}

func newOrigin(target *layout.Target) (o *origin, err error) {
	o = &origin{given: target.Path, logDir: target.LogDir}
	if o.abs, err = vfs.Abs(o.given); err == nil && o.logDir != "" {
		o.absLog, err = vfs.Abs(o.logDir)
	}
	if err == nil {
		_, err = o.logDirFiles()
	}
	o.anchored = sync.OnceValues(func() (*layout.Target, error) { return layout.Resolve(mount.Tree, o.abs) })
	return o, err
}

// moved reports whether the path that was given no longer leads where it did.
func (o *origin) moved() bool {
	abs, err := vfs.Abs(o.given)
	return err != nil || abs != o.abs
}

// find gives a partition by its absolute path, if it must or anchored is set.
// Otherwise results spell paths as the caller did.
func (o *origin) find(p layout.Partition, anchored bool) (layout.Partition, error) {
	if o.given == o.abs || !anchored && !o.moved() {
		return p, nil
	}
	target, err := o.anchored()
	if err != nil {
		return p, err
	}
	i := slices.IndexFunc(target.Partitions, func(q layout.Partition) bool { return !target.Whole || q.Partition == p.Partition })
	if i < 0 {
		return p, fmt.Errorf("%s: no longer holds %s", o.abs, filepath.Base(p.Dir))
	}
	return target.Partitions[i], nil
}

func (o *origin) logDirPath() string {
	if o.moved() {
		return o.absLog
	}
	return o.logDir
}

func (o *origin) logDirFiles() (*evidence.LogDir, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	dir := o.logDirPath()
	now, err := stampOf(dir)
	if err != nil || o.files != nil && now == o.stamp && dir == o.from {
		return o.files, err
	}
	files, err := evidence.OfLogDir(mount.Tree, dir, false)
	if err == nil {
		o.stamp, o.files, o.from = now, files, dir
	}
	return files, err
}

func stampOf(dir string) (s stamp, err error) {
	if dir == "" {
		return s, nil
	}
	for i, name := range append([]string{layout.Marker}, checkpoint.OffsetFiles...) {
		path := filepath.Join(dir, name)
		info, err := mount.Tree.Stat(path)
		if err == nil && name == checkpoint.LogStart && mount.Local(dir) {
			var data []byte
			data, err = source.ReadFile(mount.Tree, path)
			s.starts = string(data)
		}
		if err != nil && !source.Missing(err) {
			return s, err
		}
		s.sizes[i], s.times[i] = info.Size, info.ModTime.UnixNano()
	}
	return s, nil
}

// compacted lists the log directory's compacted topics, as far as it tells.
func (o *origin) compacted() (map[string]bool, error) {
	files, err := o.logDirFiles()
	if err != nil {
		return nil, err
	}
	return kraft.Compacted(mount.Tree, o.logDirPath(), files)
}
