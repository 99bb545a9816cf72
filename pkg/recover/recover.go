package recover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"logtool/pkg/internal/checkpoint"
)

// Writing is what all calls that change files share.
type Writing struct {
	// DryRun plans and changes nothing. It takes no lock.
	DryRun bool
	// Force allows dropping offsets from an internal topic, and a change that
	// exposes damage elsewhere to a broker's recovery.
	Force bool
	// UndoDir is where removed bytes are kept; by default in the partition.
	UndoDir string
	// NoUndo keeps none.
	NoUndo bool
}

// Ending is how a transaction stood at the end of a lost range.
type Ending string

// The endings.
const (
	Committed Ending = "commit"
	Aborted   Ending = "abort"
	StillOpen Ending = "open"
)

// Repair says what Recover may do. With nothing set it makes every repair that
// loses no intact batch. The ways to mend damage that intact batches follow are
// tried in the order of their fields.
type Repair struct {
	Options
	Writing

	// Replica is another replica's directory, its log directory, or a file of its
	// raw batches. ReplicaStream is such batches from a pipe.
	Replica       string
	ReplicaStream io.Reader
	// Heal corrects a single flipped bit where there is one answer.
	Heal bool
	// Salvage drops the damaged bytes and leaves a gap in the offsets.
	Salvage bool
	// Truncate cuts at the first damage and drops all after it.
	Truncate bool

	// Transactions settles, by producer id, what a salvage cannot tell.
	Transactions map[int64]Ending
	// TopicID is written to the one partition's partition.metadata.
	TopicID string
	// RebuildIndexes rebuilds sound indexes too.
	RebuildIndexes bool
	// IndexIntervalBytes is the distance between rebuilt entries; 0 means 4096.
	IndexIntervalBytes int64
}

// Outcome is what a call changed, or in a dry run would change.
type Outcome struct {
	Changed bool `json:"changed"`
	// OK means that nothing was refused and no error remains. In a dry run it
	// also means that there is nothing to do.
	OK       bool      `json:"ok"`
	DryRun   bool      `json:"dry_run"`
	Actions  []Action  `json:"actions"`
	Lost     []Loss    `json:"lost"`
	Findings []Finding `json:"findings"` // that remain, worst first
	// Refusals say what was not done for want of a decision, and how to make it.
	Refusals []string `json:"refusals"`
	Warnings []string `json:"warnings"`
	// RereadBytes is how much a broker will check at its next start, if the
	// partitions lie in a log directory.
	RereadBytes *int64 `json:"reread_bytes,omitempty"`
	// Undo lists the commands that put everything back.
	Undo []string `json:"undo"`
}

// Action is one thing done to one file.
type Action struct {
	Action  string `json:"action"`
	Path    string `json:"path"`
	Message string `json:"message"`
}

// Loss is bytes removed from a log.
type Loss struct {
	Path        string `json:"path"`
	Bytes       int64  `json:"bytes"`
	FirstOffset *int64 `json:"first_offset,omitempty"`
	LastOffset  *int64 `json:"last_offset,omitempty"`
}

// Recover repairs partitions and log directories. It fails with an error that
// is partition.ErrLocked while a broker or another writer holds one. Run twice,
// the second run changes nothing.
func Recover(ctx context.Context, paths []string, repair Repair) (*Outcome, error) {
	j, err := newJob(ctx, paths, repair.Options)
	if err != nil {
		return nil, err
	}
	if err := repair.validate(j); err != nil {
		return nil, err
	}
	j.rebuildAll, j.interval = repair.RebuildIndexes, cmp.Or(repair.IndexIntervalBytes, j.interval)
	source, err := openReplica(j, &repair)
	if err != nil {
		return nil, err
	}
	return j.write("recover", repair.Writing, func(p *part) error {
		p.topicID = repair.TopicID
		if err := p.check(j.Depth); err != nil {
			return err
		}
		if p.skippedSome && slices.ContainsFunc(p.findings, needsWholeLog) {
			if err := p.checkInFull(); err != nil {
				return err
			}
		}
		return p.mend(&repair, source)
	})
}

func needsWholeLog(f *finding) bool {
	return slices.Contains([]string{damagedRange, badOffset, badRecords, badEpoch, txnIndexWrong, epochsWrong}, f.Code)
}

// checkInFull reads the segments of which only the ends were read.
func (p *part) checkInFull() error {
	p.everything = true
	for _, s := range p.segments {
		if s.scanned.skipped {
			s.scanned = nil
		}
	}
	if err := p.survey(nil); err != nil {
		return err
	}
	return p.judge()
}

func (r *Repair) validate(j *job) error {
	switch {
	case r.Salvage && r.Truncate:
		return errors.New("--salvage keeps what follows the damage and --truncate drops it: choose one")
	case len(r.Transactions) > 0 && !r.Salvage:
		return errors.New("--transaction goes with --salvage")
	case r.IndexIntervalBytes < 0:
		return errors.New("the index interval is negative")
	case r.TopicID != "" && (len(j.parts) != 1 || j.parts[0].File != "" || j.parts[0].dir.whole):
		return errors.New("--topic-id takes one partition directory")
	}
	for producer, ending := range r.Transactions {
		if ending != Committed && ending != Aborted && ending != StillOpen {
			return fmt.Errorf("producer %d: %q is not commit, abort or open", producer, ending)
		}
	}
	if r.TopicID != "" {
		return checkpoint.CheckTopicID(r.TopicID)
	}
	return nil
}
