package recover

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/mend"
)

// Report is the result of a check. The counts are of the intact batches read in
// logs, control records included.
type Report struct {
	OK         bool      `json:"ok"` // all was read, and no finding is an error
	Depth      Depth     `json:"depth"`
	Partitions int       `json:"partitions"`
	Segments   int64     `json:"segments"`
	Batches    int64     `json:"batches"`
	Records    int64     `json:"records"`
	Bytes      int64     `json:"bytes"`
	Findings   []Finding `json:"findings"` // worst first
	// Replicas is how each partition's replicas relate, if the paths are several nodes'.
	Replicas []Replicas `json:"replicas,omitempty"`
}

// Verify checks files, partitions and log directories. It changes nothing, and
// works beside a running broker: on Linux, unless it is Quick, it leaves the page
// cache as it found it.
func Verify(ctx context.Context, paths []string, options Options) (*Report, error) {
	return VerifyShard(ctx, paths, 0, 1, options)
}

// VerifyShard is one worker's part of Verify: that of number shard, from 0, among
// so many shards. Each partition falls to one worker by its name alone, with all its
// replicas. What belongs to no partition falls to worker 0.
func VerifyShard(ctx context.Context, paths []string, shard, shards int, options Options) (*Report, error) {
	if len(paths) == 0 {
		return nil, errors.New("no path was given to verify")
	}
	share, progress := layout.Shard{Index: shard, Count: shards}, options.Progress
	if err := share.Check(); err != nil {
		return nil, err
	}
	options.Progress = nil // it is of the share alone
	tree := mount.Guest
	if options.Depth == Quick { // noting what is cached would cost more than its few reads
		tree = mount.Tree
	}
	j, err := jobIn(ctx, tree, paths, options)
	if err != nil {
		return nil, err
	}
	// The inventory stays whole: another worker's partition is not a missing one.
	own := new(layout.LogDir)
	for _, t := range j.tasks {
		if share.Has(t.Partition) {
			own.Asked = append(own.Asked, t.Partition)
		}
	}
	j.levels, j.Progress = true, progress
	j.env.Meter, j.env.Workers = check.NewMeter(j.Rate, progress, layout.Inventory{own}), max(j.Jobs/max(len(own.Asked), 1), 1)
	if err := j.start(false); err != nil {
		return nil, err
	}
	return j.checkShare(share)
}

// VerifyStream checks one segment that can be read only once. name stands for
// its path.
func VerifyStream(ctx context.Context, r io.Reader, name string, options Options) (*Report, error) {
	if options.Progress = nil; options.Depth == Quick {
		options.Depth = Full
	}
	stream := source.NewStream(r, filepath.Clean(name))
	dir := layout.NewLogDir(stream, "")
	dir.Asked = []layout.Partition{{Source: stream, File: name}}
	j, err := jobOn(ctx, layout.Inventory{dir}, options)
	if err != nil {
		return nil, err
	}
	report, err := j.verify()
	if err != nil {
		return nil, err
	}
	return report, nil
}

func (j *job) verify() (*Report, error) {
	if err := j.start(false); err != nil {
		return nil, err
	}
	return j.check()
}

func (j *job) check() (*Report, error) { return j.checkShare(layout.Shard{Count: 1}) }

func (j *job) checkShare(share layout.Shard) (*Report, error) {
	own := func(t *task) bool { return share.Has(t.Partition) }
	present := len(those(j.tasks, own))
	j.addAbsent()
	j.tasks = those(j.tasks, own)
	var mu sync.Mutex
	var total check.Counts
	j.survey(j.tasks, func(t *task) (*check.Diagnosis, error) {
		return t.home.env.ExamineSettled(t.Partition, &t.home.LogDir, j.scope)
	}, func(t *task, d *check.Diagnosis) (err error) {
		t.Findings, err = mend.Tell(d)
		t.Exposed = d.Exposed()
		mu.Lock()
		defer mu.Unlock()
		total.Add(d.Counts)
		return err
	})
	err := j.err()
	if share.Index == 0 {
		err = errors.Join(err, j.examineLogDirs())
	}
	j.unblockAdvice()
	for _, t := range j.tasks {
		if c := t.comparison(); c != nil {
			c.Advise(t.Dir, t.Findings, j.levelCommand())
		}
	}
	var findings []Finding
	if share.Index == 0 {
		findings = j.findings()
	} else {
		findings = j.partitionFindings()
	}
	return &Report{err == nil && !hasError(findings), j.Depth, present, total.Segments, total.Batches, total.Records, total.Bytes, findings, j.replicas()}, err
}

// partitionFindings gathers only those of the partitions that were examined, and of their replicas.
func (j *job) partitionFindings() []Finding {
	var all [][]mend.Told
	for _, t := range sound(j.tasks) {
		all = append(all, t.Findings)
	}
	for _, g := range j.groups {
		if g.Comparison != nil {
			all = append(all, g.Tell(j.levelCommand()))
		}
	}
	return worstFirst(all...)
}
