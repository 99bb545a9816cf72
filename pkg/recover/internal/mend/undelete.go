package mend

import (
	"cmp"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/evidence"
)

// undelete brings back the segments that have expired, and lowers the log start to them.
func (p *draft) undelete() error {
	if p.File != "" || p.Absent || p.Topic == layout.MetadataTopic { // its snapshot has what its log has dropped
		return nil
	}
	expired, others, err := p.Expired()
	if err != nil {
		return err
	}
	for _, base := range others {
		p.warn("%s stays as it is: compaction has replaced it, or a truncation dropped it", layout.Name(base, layout.Log+layout.Deleted))
	}
	starts := p.Files.LogDir.Checkpoints[checkpoint.LogStart]
	if len(expired) == 0 {
		return nil
	} else if starts.Fault != nil {
		p.refuse("its log start cannot be lowered while %s is unreadable. Once that is rewritten: %s", checkpoint.LogStart, p.RecoverCommand("--undelete"))
		return nil
	}
	var changes []plan.Change
	for _, base := range slices.Backward(expired) { // so that the log never has a gap
		for _, suffix := range append([]string{layout.Log, layout.Snapshot}, layout.Indexes...) {
			to := layout.Path(p.Dir, base, suffix)
			if !p.Listing.Has(layout.Name(base, suffix+layout.Deleted)) {
				continue
			}
			info, err := p.Source.Stat(to + layout.Deleted)
			if err != nil {
				return err
			}
			changes = append(changes, plan.Change{Path: to, Content: p.plan.Content(to+layout.Deleted, info.Size)}, plan.Change{Path: to + layout.Deleted, Remove: true})
		}
		p.did("rename", layout.Path(p.Dir, base, layout.Log+layout.Deleted), "bring it back")
	}
	if was, ok := p.Files.Line(checkpoint.LogStart); ok && was > expired[0] {
		line := p.setsLine(starts.Path, was, expired[0])
		changes = append(changes, line.changes...)
		p.did(line.action, starts.Path, "%s", line.text)
	}
	p.Diagnosis = new(*p.Diagnosis)
	p.Everything = true // for the epochs
	if err := p.apply(nil, changes...); err != nil {
		return err
	}
	p.warnOfExpiry()
	if epochs := p.EpochsFromStart(); p.Epochs.Fault == nil && !slices.Equal(epochs, p.Epochs.Claims) {
		p.did("write", p.Epochs.Path, "begin it at offset %d", epochs[0].StartOffset)
		return p.apply(nil, plan.Change{Path: p.Epochs.Path, Content: plan.Bytes(checkpoint.FormatEpochs(epochs))})
	}
	return nil
}

// warnOfExpiry says what would delete the segments again.
func (p *draft) warnOfExpiry() {
	image, _ := p.Metadata() // its own check reports a failure
	if image.TopicID(p.Topic) == "" {
		if !p.plan.Moves() {
			p.warn("no metadata log here tells the topic's retention. Unless that has been raised, a broker deletes these segments again within minutes of its start")
		}
		return
	}
	var logs []aging
	for _, s := range p.Segments {
		logs = append(logs, aging{s.End, s.MaxTimestamp, s.Size})
	}
	expiries(p.Retention(image), p.Topic, p.Segments[0].Base, logs, func(what, command string) {
		p.warn("%s. To keep them, start with log.initial.task.delay.ms=3600000 in server.properties, and within that hour run: %s", what, command)
	})
	if len(image.Topics[p.Topic].Partitions[p.Number]) > 1 {
		p.warn("a follower takes its leader's log start. Undelete on every replica before any starts, or these segments go again")
	}
}

// tellOfMove reports that a -delete directory gets its name back, and what a
// broker will make of that.
func (p *draft) tellOfMove() {
	if !p.plan.Moves() {
		return
	}
	p.did("rename", p.plan.Place.Holder(p.Dir), "bring it back as %s", filepath.Base(p.Dir))
	p.plan.AltersLog = p.plan.AltersLog || !p.blocked // no stop has closed its files
	image, _ := p.Metadata()                          // the checks report these failures
	own, _ := evidence.TopicID(p.Source, p.Dir)
	if id := image.TopicID(p.Topic); id != "" && id == cmp.Or(own.Claims, id) {
		return
	}
	why, spare := "the metadata log no longer has this topic, so", filepath.Join(p.Dir, "..", "..", filepath.Base(p.Dir)+".kept")
	if image == nil {
		why = "if the cluster has deleted this topic,"
	}
	p.warn("%s a start sets the directory aside as -stray. To serve it again, move it out (mv %s %s), create the topic with retention.ms=-1, stop its nodes, and run: %s",
		why, say.QuotePath(p.Dir), say.QuotePath(spare), say.Command("adopt", spare, say.QuotePath(p.Dir)))
}
