package recover

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/partition/clean"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/rewrite"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/segfile"
)

// compactor is one partition's part in Compact.
type compactor struct {
	*Compaction
	task    *task
	scope   check.Scope
	sum     CompactedPartition
	keyless int64
}

func (c *compactor) warn(format string, args ...any) {
	c.task.Warnings = append(c.task.Warnings, c.task.Dir+": "+fmt.Sprintf(format, args...))
}

func (c *compactor) compact(ctx context.Context) error {
	t := c.task
	listing, err := layout.List(t.Source, t.Dir)
	if err != nil {
		return err
	}
	options, why, err := c.settings(listing)
	if why != "" && !t.home.Whole {
		t.Refusals = append(t.Refusals, t.Dir+": "+why)
	}
	if why != "" || err != nil {
		return err
	}
	d, err := t.home.env.Examine(t.Partition, &t.home.LogDir, c.scope)
	if err != nil {
		return err
	}
	if why := rewrite.Unsettled(d, func(s *check.Segment) bool { return s.Ceiling > 0 }); why != "" {
		t.Refusals = append(t.Refusals, why)
		return nil
	}
	if t.resumed != nil && c.DryRun {
		c.warn("an interrupted %s is finished first; the rest of this plan may then differ", t.resumed.Command)
	}
	err = c.clean(ctx, d.Files, options)
	if damage, is := errors.AsType[*batch.CorruptionError](err); is {
		t.Refusals, err = append(t.Refusals, rewrite.Damaged(damage.Path, t.Dir)), nil
	}
	if c.keyless > 0 {
		c.warn("compaction removes records that have no key, here %s", humanize.Comma(c.keyless))
	}
	return err
}

// settings gives the topic's, or says why it is not one to compact.
func (c *compactor) settings(listing *layout.Listing) (o clean.Options, why string, err error) {
	t := c.task
	image, err := t.home.env.Metadata()
	if err != nil {
		return o, "", err
	}
	id, err := evidence.TopicID(t.Source, t.Dir)
	if right := image.TopicID(t.Topic); right == "" || id.Claims != "" && id.Claims != right {
		image = nil // it tells of no such topic, or of a later one of that name
	}
	node := t.home.Files.Meta.Claims.Node()
	topic := image.Settings(t.Topic, node)
	_, cleaned := t.home.Files.Line(checkpoint.Cleaner, t.Partition.Partition)
	switch {
	case t.Topic == layout.MetadataTopic || listing.Has(layout.QuorumState):
		why = "the metadata log is not a compacted topic"
	case topic.Compacted:
	case topic.CleanupPolicy != "":
		why = fmt.Sprintf("the topic is not compacted: its cleanup.policy is %s", topic.CleanupPolicy)
	case c.Force:
	case image != nil: // a line in the cleaner's checkpoint outlives the policy
		why = "the topic is not compacted: it sets no cleanup.policy. If log.cleanup.policy in the broker's own file has compact, add --force"
	case !cleaned && t.Topic != "__consumer_offsets" && t.Topic != "__transaction_state":
		why = "nothing here shows that the topic is compacted. Name the cluster's metadata log with --metadata; or if you know that it is, add --force"
	}
	retention, lag := image.Cleaning(t.Topic, node)
	o = clean.Options{
		Below: math.MaxInt64, Now: time.Now(), Memory: c.Memory, MaxBatchBytes: c.MaxBatchBytes,
		DeleteRetention: *cmp.Or(c.DeleteRetention, &retention), MinLag: *cmp.Or(c.MinLag, &lag),
	}
	if why != "" || err != nil {
		return o, why, err
	}
	if image == nil && (c.DeleteRetention == nil || c.MinLag == nil) {
		c.warn("no metadata log gives the topic's settings, so this goes by --delete-retention %s --min-lag %s", o.DeleteRetention, o.MinLag)
	}
	if mark, has := t.home.Files.Line(checkpoint.HighWaterMark, t.Partition.Partition); has {
		o.Below = mark
	}
	o.Snapshot, err = evidence.NewestSnapshot(listing, math.MaxInt64)
	return o, "", err
}

func (c *compactor) clean(ctx context.Context, files *evidence.Partition, options clean.Options) error {
	t, log := c.task, segfile.Refs(files)
	cleaner, err := clean.Start(ctx, log, options)
	if err != nil {
		return err
	}
	if open, holds := cleaner.OpenTransaction(); holds {
		c.warn("the segments from offset %d on are left, since a transaction has been open since offset %d", log[cleaner.Len()].Base, open)
	} else if n := cleaner.Len(); n < len(log)-1 && log[n].Ceiling > options.Below {
		c.warn("the segments from offset %d on are left, since the high watermark is %d", log[n].Base, options.Below)
	} else if n < len(log)-1 {
		c.warn("the segments from offset %d on are left, since they have records younger than min.compaction.lag.ms, %s", log[n].Base, options.MinLag)
	}

	// The cleaner's line tells a broker, and verify, how far the log is clean.
	line, has := files.Line(checkpoint.Cleaner)
	if !has {
		line = checkpoint.NoLine
	}
	var cleaned int64
	runs := rewrite.Runs{Place: t.Partition, Options: journal.Options{Command: journal.Compact, UndoDir: c.UndoDir, NoUndo: c.NoUndo}}
	runs.Closing = func() (changes []plan.Change) {
		if t.LogDir != "" && t.Topic != "" && cleaned > line {
			to := &checkpoint.Offset{Partition: files.ID, Offset: cleaned}
			changes, line = []plan.Change{{Path: filepath.Join(t.LogDir, checkpoint.Cleaner), Line: to, Was: line}}, cleaned
		}
		return changes
	}
	for i, ref := range log[:cleaner.Len()] {
		changes, done, err := c.plan(ctx, cleaner, i, ref)
		if err == nil && changes != nil && c.DryRun {
			done()
			c.checkRoom(changes, runs.Options)
		} else if err == nil && changes != nil {
			err = runs.Add(ctx, changes, done)
		}
		if cleaned = ref.Ceiling; err != nil {
			return err
		}
	}
	return runs.Flush(ctx)
}

// plan gives the changes to segment i, if any, and what counts them as made.
func (c *compactor) plan(ctx context.Context, cleaner *clean.Cleaner, i int, ref segfile.Ref) (changes []plan.Change, done func(), err error) {
	var result clean.Result
	changes, err = rewrite.Segment(c.task.Dir, ref.Base, func(w io.Writer) (err error) {
		result, err = cleaner.Clean(ctx, i, w)
		return err
	})
	if err != nil || !result.Changed {
		return nil, nil, err
	}
	old, err1 := ref.Source.Stat(ref.Path)
	aborts, err2 := evidence.Aborts(ref.Source, ref.Sidecar(layout.TxnIndex))
	if data := result.Aborts.Data; result.Bytes == 0 && i > 0 { // the first one's name is the log's start
		changes = nil
		for _, suffix := range slices.Concat([]string{layout.Log, layout.Snapshot}, layout.Indexes) {
			changes = append(changes, plan.Change{Path: ref.Sidecar(suffix), Remove: true})
		}
	} else if !bytes.Equal(data, aborts.Claims.Data) {
		changes = append(changes, plan.Change{Path: aborts.Path, Content: plan.Bytes(data), Remove: len(data) == 0})
	}
	return changes, func() {
		s := &c.sum
		s.Segments, s.RecordsRemoved, s.BytesBefore, s.BytesAfter = s.Segments+1, s.RecordsRemoved+result.Removed, s.BytesBefore+old.Size, s.BytesAfter+result.Bytes
		c.keyless, c.task.changed = c.keyless+result.Keyless, !c.DryRun
	}, errors.Join(err1, err2)
}

// checkRoom warns if a dry run's first segment would not fit.
func (c *compactor) checkRoom(changes []plan.Change, options journal.Options) {
	if c.sum.Segments > 1 {
		return
	}
	options.NoUndo = options.UndoDir == ""
	err := mount.RefuseWrite(c.task.Dir)
	if err == nil {
		err = journal.Room(plan.Plan{Place: c.task.Partition, Changes: changes}, options)
	}
	if err != nil {
		c.task.Warnings = append(c.task.Warnings, err.Error())
	}
}
