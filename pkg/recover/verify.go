package recover

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync"

	"logtool/pkg/internal/layout"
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
// works beside a running broker.
func Verify(ctx context.Context, paths []string, options Options) (*Report, error) {
	j, err := newJob(ctx, paths, options)
	if err != nil {
		return nil, err
	}
	j.levels = true
	return j.verify()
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

func (j *job) check() (*Report, error) {
	present := len(j.tasks)
	j.addAbsent()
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
	err := errors.Join(j.err(), j.examineLogDirs())
	j.unblockAdvice()
	for _, t := range j.tasks {
		if c := t.comparison(); c != nil {
			c.Advise(t.Dir, t.Findings, j.levelCommand())
		}
	}
	findings := j.findings()
	return &Report{err == nil && !hasError(findings), j.Depth, present, total.Segments, total.Batches, total.Records, total.Bytes, findings, j.replicas()}, err
}
