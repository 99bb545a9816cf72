package recover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/segment/derive"
)

// Depth is how far a check reads.
type Depth string

// The depths.
const (
	// Quick reads the small files, the ends of the others, and in full only the
	// segments that a broker's next start would.
	Quick Depth = "quick"
	// Full checksums every batch.
	Full Depth = "full"
	// Deep also decompresses and parses every record.
	Deep Depth = "deep"
)

// Options say how to check. The zero value is a full check on all cores, up to eight.
type Options struct {
	Depth         Depth
	Jobs          int    // goroutines that read
	Rate          int64  // bytes of logs to read a second, at most
	MaxBatchBytes int64  // the limit on decoding
	MetadataDir   string // the cluster's metadata log, if it is not in the log directory
	// Progress is told of the bytes of logs checked. Calls do not overlap.
	Progress func(done, total int64)
}

// job is one call: its partitions, and what they share.
type job struct {
	Options
	ctx     context.Context
	dirs    []*logDir
	parts   []*part
	meter   meter
	lock    layout.Lock
	writing bool // the locks are ours, so nobody else is live

	unchecked    error // of partitions that were read only to guard a repair
	repairing    bool
	interval     int64
	rebuildAll   bool
	indexesHeld  atomic.Int64 // bytes of rebuilt indexes that wait in memory
	topicIDs     sync.Map     // topic → func() (map[string]int, error)
	readMetadata func() (kraft.Topics, error)
}

func newJob(ctx context.Context, paths []string, options Options) (*job, error) {
	options.Depth = cmp.Or(options.Depth, Full)
	if !slices.Contains([]Depth{Quick, Full, Deep}, options.Depth) {
		return nil, fmt.Errorf("%q is not a depth", options.Depth)
	}
	if options.Jobs <= 0 {
		options.Jobs = min(runtime.GOMAXPROCS(0), 8)
	}
	j := &job{Options: options, ctx: ctx, interval: derive.DefaultInterval}
	j.meter = meter{rate: options.Rate, progress: options.Progress}
	j.readMetadata = sync.OnceValues(j.findMetadata)
	seen := map[string]bool{}
	for _, path := range paths {
		target, err := layout.Resolve(vfs.Host, path)
		if err != nil {
			return nil, err
		}
		if p := target.Partitions; len(p) == 1 && p[0].File != "" {
			if isLogDir, err := layout.IsLogDir(vfs.Host, p[0].Dir); err != nil {
				return nil, err
			} else if isLogDir && layout.KindOf(p[0].File) != layout.BatchFile {
				j.logDir(p[0].Dir).named = append(j.logDir(p[0].Dir).named, p[0].File)
				continue
			}
		}
		dir := j.logDir(target.LogDir)
		if target.Whole {
			dir.whole, dir.foreign = true, target.Foreign
		}
		for _, place := range target.Partitions {
			if key := identity(filepath.Join(place.Dir, place.File)); !seen[key] {
				seen[key] = true
				p := &part{Partition: place, job: j, dir: dir}
				j.parts, dir.parts = append(j.parts, p), append(dir.parts, p)
			}
		}
	}
	return j, nil
}

// identity is the same for all spellings of one path.
func identity(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// logDir finds or adds a log directory; "" stands for none.
func (j *job) logDir(path string) *logDir {
	for _, d := range j.dirs {
		if d.path == path || d.path != "" && path != "" && identity(d.path) == identity(path) {
			return d
		}
	}
	j.dirs = append(j.dirs, newLogDir(j, path))
	return j.dirs[len(j.dirs)-1]
}

// start locks the log directories, if the job writes, and reads their files.
func (j *job) start(writing bool) error {
	j.writing = writing
	for _, d := range j.dirs {
		if writing && d.path != "" {
			if err := j.lock.LogDir(d.path); err != nil {
				return err
			}
		}
		if err := d.load(); err != nil {
			return err
		}
	}
	locked := map[string]bool{}
	for _, p := range j.parts {
		// The log directory's lock covers its partitions, however many they are.
		if !writing || locked[p.Dir] {
			continue
		} else if p.LogDir == "" {
			if err := j.lock.Partition(p.Dir); err != nil {
				return err
			}
		}
		locked[p.Dir] = true
	}
	if j.MetadataDir != "" {
		if _, err := j.readMetadata(); err != nil {
			return err
		}
	}
	if j.Progress != nil {
		j.meter.count(j.parts)
	}
	return nil
}

// each works on partitions in parallel. One that fails is skipped from then on.
func (j *job) each(parts []*part, work func(*part) error) {
	var group errgroup.Group
	group.SetLimit(j.Jobs)
	for _, p := range parts {
		if p.err == nil {
			group.Go(func() error {
				if p.err = j.ctx.Err(); p.err == nil {
					p.err = work(p)
				}
				return nil
			})
		}
	}
	_ = group.Wait() // errors are kept by partition
}

// workers is how many goroutines one large segment may have.
func (j *job) workers() int { return max(j.Jobs/max(len(j.parts), 1), 1) }

func (j *job) err() error {
	errs := []error{j.unchecked}
	for _, p := range j.parts {
		if p.err != nil && (j.ctx.Err() == nil || !errors.Is(p.err, j.ctx.Err())) {
			errs = append(errs, p.err)
		}
	}
	if slices.ContainsFunc(j.parts, func(p *part) bool { return p.err != nil }) {
		errs = append(errs, j.ctx.Err())
	}
	return errors.Join(errs...)
}
