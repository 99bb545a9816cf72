package recover

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/erase"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/rewrite"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/segfile"
)

// eraser is one directory's part in Erase.
type eraser struct {
	*Erasure
	job       *job
	task      *task
	result    *Erased
	aside     layout.Aside // if the directory is one
	selection erase.Selection
	listing   *layout.Listing
	found     []erase.Found   // the files of which there is anything to say
	keptRuns  map[string]bool // by directory; false once removed
}

// copies reports whether a set-aside directory may hold a partition's selected
// records. In an earlier topic of the same name, an offset is another record.
func (e *Erasure) copies(a layout.Aside, t *task) bool {
	if a.Partition != t.Partition.Partition || len(e.Offsets) == 0 {
		return a.Partition == t.Partition.Partition
	}
	its, _ := evidence.TopicID(t.Source, a.Dir) // what cannot be read tells nothing apart
	own, _ := evidence.TopicID(t.Source, t.Dir)
	return its.Claims == own.Claims || its.Claims == "" || own.Claims == ""
}

func (r *eraser) topic() string {
	if r.listing.Has(layout.QuorumState) { // under whatever name
		return layout.MetadataTopic
	}
	return cmp.Or(r.aside.Topic, r.task.Topic)
}

func (r *eraser) search(store *journal.Store) (err error) {
	t := r.task
	if r.listing, err = layout.List(t.Source, t.Dir); err != nil {
		return err
	}
	files, err := erase.Files(r.listing)
	if err == nil && r.UndoDir != "" {
		var root string
		var kept []erase.File
		if root, err = store.Root(t.Partition); err == nil {
			kept, err = erase.Kept(t.Source, root)
		}
		files = append(files, kept...)
	}
	if r.keptRuns = map[string]bool{}; r.Match != nil {
		if r.selection.Matcher = r.Match(r.topic()); r.selection.Matcher == nil { // which would select everything
			return fmt.Errorf("%s: Match gives no Matcher for it", t.Dir)
		}
	}
	for i := 0; i < len(files) && err == nil; i++ {
		var f erase.Found
		if f, err = r.selection.Search(r.job.env.Ctx, files[i]); f.Holds() || f.Unread > 0 || f.Marker || f.Irregular {
			r.found = append(r.found, f)
		}
		if f.Kind == erase.Undo {
			r.keptRuns[filepath.Dir(f.Path)] = true
		}
		if !r.Yes && source.Missing(err) { // a running broker has removed it
			err = nil
		}
	}
	return err
}

// erase lists what was found, and removes as much of it as it may.
func (r *eraser) erase() error {
	t, ctx := r.task, r.job.env.Ctx
	first := len(r.result.Matches)
	holding := r.list()
	defer r.tellUnsearched()
	if interrupted, err := t.Interrupted(); err != nil {
		return err
	} else if interrupted {
		r.result.Unsearched = append(r.result.Unsearched, t.Dir+": a change to it was interrupted, and is finished first when this is run with --yes")
	}
	if len(holding) == 0 {
		return nil
	}
	if why := r.forbidden(); why != "" {
		r.refuse(t.Dir + ": " + why)
		return nil
	}
	d, err := t.home.env.Examine(t.Partition, &t.home.LogDir, r.job.scope)
	if err != nil {
		return err
	}
	runs := rewrite.Runs{Place: t.Partition, Options: journal.Options{Command: "erase", NoUndo: true}}
	runs.Closing = func() []plan.Change { return erasedSign(d, holding) }
	for i, f := range holding {
		done := func() { r.result.Matches[first+i].Erased, t.changed = true, true }
		changes, err := r.plan(d, f)
		switch {
		case segfile.IsDamage(err):
			r.refuse(rewrite.Damaged(f.Path, t.Dir))
			continue
		case err != nil || !r.Yes:
		case f.Kind == erase.Undo:
			if run := filepath.Dir(f.Path); r.keptRuns[run] {
				r.keptRuns[run], err = false, journal.RemoveRun(run)
			}
			if err == nil {
				done()
			}
		case changes != nil:
			err = runs.Add(ctx, changes, done)
		}
		if err != nil {
			return r.failed(err)
		}
	}
	r.warn(d, holding)
	return r.failed(runs.Flush(ctx))
}

// erasedSign keeps verify from taking the thinned batches for a cleaner's, which
// would excuse a segment that is lost later.
func erasedSign(d *check.Diagnosis, holding []*erase.Found) []plan.Change {
	if holding[0].Kind != erase.Segment || d.Settings().Compacted {
		return nil
	}
	return []plan.Change{{Path: layout.StatePath(d.Dir, layout.ErasedFile)}}
}

func (r *eraser) failed(err error) error {
	r.task.changed = r.task.changed || errors.Is(err, journal.ErrInterrupted)
	return err
}

// list adds the matches to the result, and gives their files.
func (r *eraser) list() (holding []*erase.Found) {
	for i := range r.found {
		f := &r.found[i]
		if f.Marker && f.Kind == erase.Segment {
			r.result.Warnings = append(r.result.Warnings, f.Path+": a control record, such as a transaction's marker, has one of those offsets. It holds no data, and stays")
		}
		if !f.Holds() {
			continue
		}
		m := Match{Path: f.Path, Kind: string(f.Kind), Records: f.Records, Offsets: append([]int64{}, f.Offsets...)}
		if f.Kind == erase.Segment {
			m.Kind = cmp.Or(string(r.aside.Kind), m.Kind)
		}
		for _, d := range f.Damaged {
			m.DamagedBytes += d.Last - d.First + 1
		}
		r.result.Matches, holding = append(r.result.Matches, m), append(holding, f)
	}
	return holding
}

// forbidden says why nothing may be erased from the directory; "" if it may.
func (r *eraser) forbidden() string {
	switch topic := r.topic(); {
	case topic == layout.MetadataTopic:
		return "the metadata log is the cluster's state, and without a record of it a node may not start or may lose topics, so it is never changed. Change or delete the setting through the running cluster; the old value goes when the log and its snapshots expire"
	case (layout.Partition{Partition: checkpoint.Partition{Topic: topic}}).Internal() && r.Allow&InternalLoss == 0:
		return fmt.Sprintf("%s is Kafka's own, and without these records a broker goes back to older offsets, groups or transactions. To erase them anyway, add %s", topic, mend.InternalLoss.Flag())
	case r.task.LogDir != "" && !r.task.home.Files.ReadOffset.Absent:
		return "a rewritten batch has format 2, which Graylog cannot read"
	}
	return ""
}

// plan gives the changes to a file; none if it is refused, only listed, or goes with its run.
func (r *eraser) plan(d *check.Diagnosis, f *erase.Found) ([]plan.Change, error) {
	ctx := r.job.env.Ctx
	switch {
	case f.Kind == erase.Undo:
	case f.Kind == erase.Leftover && r.Yes:
		return r.selection.PlanLeftover(ctx, f)
	case f.Kind == erase.Other && !strings.HasSuffix(f.Path, layout.Log+layout.Swap):
		r.refuse(f.Path + ": neither a broker nor logtool made this file, so it is left for you to remove")
	case f.Kind != erase.Leftover:
		if why := rewrite.Unsettled(d, func(s *check.Segment) bool { return s.Path == f.Path }); why != "" {
			r.refuse(why)
		} else if len(f.Damaged) > 0 || f.Unread > 0 {
			r.refuse(rewrite.Damaged(f.Path, d.Dir))
		} else if r.Yes {
			return r.selection.PlanSegment(ctx, d.Segments[d.Holding(f.Base)].Ref)
		}
	}
	return nil, nil
}

func (r *eraser) refuse(why string) {
	if !slices.Contains(r.result.Refusals, why) {
		r.result.Refusals = append(r.result.Refusals, why)
	}
}

// warn says what else follows from erasing these files' records.
func (r *eraser) warn(d *check.Diagnosis, holding []*erase.Found) {
	warn := func(text string) { r.result.Warnings = append(r.result.Warnings, d.Dir+": "+text) }
	if holding[0].Kind != erase.Segment { // which come first
		return
	}
	topic := d.Settings()
	if topic.Compacted {
		warn("the topic is compacted: where a key's latest record goes and an older one stays, that is the key's value again")
	}
	if topic.Tiered {
		warn("the topic is tiered: segments that were uploaded keep the records, and a broker serves them from there once the local ones expire")
	}
	if slices.ContainsFunc(holding, func(f *erase.Found) bool { return f.Legacy }) {
		warn("messages of format 0 or 1 are rewritten in format 2, which brokers and clients before Kafka 0.11 cannot read")
	}
	if slices.Contains(slices.Collect(maps.Values(r.keptRuns)), true) {
		warn("what logtool changed there before cannot be undone afterwards")
	}
}

// tellUnsearched lists what may hold more and is still there.
func (r *eraser) tellUnsearched() {
	for _, f := range r.found {
		var text string
		switch unread := say.Plural(f.Unread, "byte"); {
		case f.Irregular:
			text = "is not a regular file, and was not opened"
		case f.Unread == 0 || f.Kind == erase.Undo && !r.keptRuns[filepath.Dir(f.Path)]:
			continue
		case f.Kind == erase.Segment:
			text = fmt.Sprintf("damage keeps %s from being searched as records. Mend it, and then run this again; to see how: %s", unread, say.Command("verify", r.task.Dir, "--deep"))
		case f.Kind == erase.Other:
			text = fmt.Sprintf("%s of it could not be searched as records; look at it yourself", unread)
		case filepath.Dir(f.Path) == r.task.Dir:
			text = fmt.Sprintf("damage keeps %s from being searched as records. A broker's next start removes the file, as does %s", unread, say.Command("recover", r.task.Dir, "--no-undo"))
		default:
			flags := []string{"--discard"}
			if !within(f.Path, r.task.Dir) {
				flags = append(flags, "--undo-dir", say.QuotePath(r.UndoDir))
			}
			text = fmt.Sprintf("damage keeps %s from being searched as records. To free all that is kept: %s", unread, say.Command("undo", r.task.Dir, flags...))
		}
		r.result.Unsearched = append(r.result.Unsearched, f.Path+": "+text)
	}
}
