package recover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/segment/evidence"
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
	env   *check.Env
	scope check.Scope
	dirs  []*logDir
	tasks []*task
	lock  layout.Lock

	levels bool // it holds the replicas of several nodes against each other
	paths  []string
	nodes  []check.Node // if there are several
	groups []*group
}

// logDir is a log directory's part in a call.
type logDir struct {
	check.LogDir
	tasks       []*task
	findings    []*check.Finding // that belong to no partition
	keepsMarker bool             // though logs change
	env         *check.Env       // its node's
	node        int32
	readOnly    error // why it could not be locked
}

// task is a partition's part in a call. Once err is set it is passed over.
type task struct {
	layout.Partition
	home *logDir
	err  error
	mend.Result

	marker            journal.When
	resumed           *journal.Resumed
	applied           bool
	changed, undoable bool

	group   *group
	borrows bool     // its plan reads other replicas' files
	wanting bool     // it needs a repair, and can only be read
	planned *planned // in a dry run
}

func newJob(ctx context.Context, paths []string, options Options) (*job, error) {
	return jobIn(ctx, mount.Tree, paths, options)
}

func jobIn(ctx context.Context, tree source.Tree, paths []string, options Options) (*job, error) {
	inventory, err := layout.Take(tree, paths)
	if err != nil {
		return nil, err
	}
	j, err := jobOn(ctx, inventory, options)
	if err == nil {
		j.paths = paths
	}
	return j, err
}

func jobOn(ctx context.Context, inventory layout.Inventory, options Options) (*job, error) {
	options.Depth = cmp.Or(options.Depth, Full)
	if !slices.Contains([]Depth{Quick, Full, Deep}, options.Depth) {
		return nil, fmt.Errorf("%q is not a depth", options.Depth)
	}
	if options.Jobs <= 0 {
		options.Jobs = min(runtime.GOMAXPROCS(0), 8)
	}
	j := &job{Options: options, scope: check.Scope{Quick: options.Depth == Quick, Deep: options.Depth == Deep}}
	for _, listed := range inventory {
		d := &logDir{LogDir: check.LogDir{LogDir: listed}}
		for _, place := range listed.Asked {
			d.tasks = append(d.tasks, &task{Partition: place, home: d})
		}
		j.dirs, j.tasks = append(j.dirs, d), append(j.tasks, d.tasks...)
	}
	j.env = &check.Env{
		Ctx: ctx, Inventory: inventory, Meter: check.NewMeter(options.Rate, options.Progress, inventory), Workers: max(options.Jobs/max(len(j.tasks), 1), 1),
		MaxBatchBytes: options.MaxBatchBytes, MetadataSource: mount.Tree, MetadataDir: mount.Inside(options.MetadataDir),
	}
	for _, d := range j.dirs {
		d.env = j.env
	}
	return j, nil
}

// narrowJob is a job on one partition that mends nothing on the way.
func narrowJob(ctx context.Context, path string, options Options) (*job, error) {
	options.Depth = Quick
	j, err := newJob(ctx, []string{path}, options)
	if err != nil {
		return nil, err
	}
	if j.scope.Narrow = true; len(j.tasks) != 1 || j.dirs[0].Whole {
		return nil, fmt.Errorf("%s: is not one partition; name a partition's directory", path)
	}
	return j, nil
}

// start takes the locks, if the job writes, and reads the log directories' files.
func (j *job) start(writing bool) (err error) {
	j.env.Held = writing
	locked := map[string]bool{"": true}
	for _, d := range j.dirs {
		if writing && d.Path != "" { // that covers its partitions, however many they are
			err = j.lockLogDir(d)
		}
		for _, t := range d.tasks {
			if writing && d.Path == "" && !locked[t.Dir] && err == nil {
				locked[t.Dir], err = true, j.lock.Partition(t.Dir)
			}
		}
		if err != nil {
			return err
		}
	}
	if err = j.readLogDirs(); err == nil && j.MetadataDir != "" {
		_, err = j.env.Metadata()
	}
	if err == nil {
		err = j.divide()
	}
	return cmp.Or(err, j.refuseReadOnly())
}

// addAbsent adds the partitions that should be there and are not, and groups the replicas.
func (j *job) addAbsent() {
	for _, d := range j.dirs {
		for _, place := range d.env.Absent(&d.LogDir) {
			t := &task{Partition: place, home: d}
			d.tasks, j.tasks = append(d.tasks, t), append(j.tasks, t)
		}
	}
	j.gather()
}

func (j *job) readLogDirs() (err error) {
	for _, d := range j.dirs {
		if d.Files, err = evidence.OfLogDir(d.Source, d.Path, j.env.Held); err != nil {
			return err
		}
	}
	return nil
}

// each works on partitions in parallel.
func (j *job) each(tasks []*task, work func(*task) error) {
	var group errgroup.Group
	group.SetLimit(j.Jobs)
	for _, t := range sound(tasks) {
		group.Go(func() error {
			if t.err = j.env.Ctx.Err(); t.err == nil {
				t.err = work(t)
			}
			return nil
		})
	}
	_ = group.Wait() // errors are kept by partition
}

// sound lists the tasks that have not failed.
func sound(tasks []*task) []*task { return those(tasks, func(t *task) bool { return t.err == nil }) }

func those(tasks []*task, keep func(*task) bool) []*task {
	return slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return !keep(t) })
}

// examineLogDirs finds what belongs to no partition.
func (j *job) examineLogDirs() (err error) {
	for _, d := range j.dirs {
		found, dirErr := d.Examine(j.scope.Narrow)
		ofNode, nodeErr := d.env.ExamineNode(&d.LogDir)
		d.findings, err = append(found, ofNode...), errors.Join(err, dirErr, nodeErr)
	}
	return err
}

// findings gathers those of every partition and log directory.
func (j *job) findings() []Finding {
	var all [][]mend.Told
	for _, t := range sound(j.tasks) {
		all, t.Findings = append(all, t.Findings), nil
	}
	for _, d := range j.dirs {
		all = append(all, mend.TellShared(d.findings))
	}
	return worstFirst(append(all, j.acrossNodes())...)
}

func (j *job) err() error {
	var errs []error
	stopped := j.env.Ctx.Err()
	for _, t := range j.tasks {
		if t.err != nil && (stopped == nil || !errors.Is(t.err, stopped)) {
			errs = append(errs, t.err)
		}
	}
	if len(sound(j.tasks)) < len(j.tasks) {
		errs = append(errs, stopped)
	}
	return errors.Join(errs...)
}
