package recover

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/segment/batch"
)

// Writing is what all calls that change files share.
type Writing struct {
	// DryRun plans and changes nothing. It takes no lock.
	DryRun bool
	// Allow names the risks that may be taken.
	Allow Risks
	// Force takes every risk that a refusal names, and drops offsets even from
	// the metadata log.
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

// Doubtful is a decision on batches that may or may not be the log's.
type Doubtful string

// The decisions. Dropping them goes with Salvage.
const (
	KeepDoubtful Doubtful = "keep"
	DropDoubtful Doubtful = "drop"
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
	// Replicas are more such paths. That of the latest leader is tried first.
	Replicas []string
	// Heal corrects a single flipped bit where there is one answer.
	Heal bool
	// Salvage drops the damaged bytes and leaves a gap in the offsets.
	Salvage bool
	// Truncate cuts at the first damage and drops all after it.
	Truncate bool

	// Undelete brings back the segments and directories that a broker has renamed
	// in order to delete them.
	Undelete bool
	// Output is a directory in which to make a copy of the path, and to mend that.
	// The path is then only read. There may be two: a folder of tiered storage, and
	// the same partition's local directory.
	Output string

	// Doubtful settles what becomes of batches on which the evidence ties.
	Doubtful Doubtful
	// Transactions settles, by producer id, what a salvage cannot tell.
	Transactions map[int64]Ending
	// TransactionsAt does so for single ranges: by producer id, and then by any offset of
	// the range. It comes before Transactions.
	TransactionsAt map[int64]map[int64]Ending
	// TopicID is written to the one partition's partition.metadata.
	TopicID string
	// ClusterID and NodeID are written to each meta.properties that lacks them or has others.
	ClusterID string
	NodeID    *int32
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
	OK      bool     `json:"ok"`
	DryRun  bool     `json:"dry_run"`
	Actions []Action `json:"actions"`
	Lost    []Loss   `json:"lost"`
	// Acknowledged are those of the offsets lost from a log's end that the
	// checkpoints had as safe, with how to get them back.
	Acknowledged []Finding `json:"acknowledged,omitempty"`
	Findings     []Finding `json:"findings"` // that remain, worst first
	// Refusals say what was not done for want of a decision, and how to make it.
	Refusals []string `json:"refusals"`
	Warnings []string `json:"warnings"`
	// RereadBytes is how much a broker will check at its next start, if the
	// partitions lie in a log directory.
	RereadBytes *int64 `json:"reread_bytes,omitempty"`
	// NodesLeft hold replicas that a partial adoption was not given.
	NodesLeft []int32 `json:"nodes_left,omitempty"`
	// Unreadable are the parts of the source that a copy has as zeros, or lacks.
	Unreadable []Unreadable `json:"unreadable,omitempty"`
	// Undo lists the commands that put everything back.
	Undo []string `json:"undo"`
	// Replicas is how the replicas then relate, if the paths are several nodes'.
	Replicas []Replicas `json:"replicas,omitempty"`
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

// Recover repairs partitions and log directories, and levels the replicas if those
// are several nodes'. It fails with an error that
// is partition.ErrLocked while a broker or another writer holds one. Run twice,
// the second run changes nothing.
func Recover(ctx context.Context, paths []string, repair Repair) (_ *Outcome, err error) {
	if repair.Output != "" {
		return recoverCopy(ctx, paths, repair)
	}
	j, err := newJob(ctx, paths, repair.Options)
	if err != nil {
		return nil, err
	}
	if err := repair.validate(j); err != nil {
		return nil, err
	}
	j.levels = true
	j.env.RebuildAll, j.env.Interval, j.scope.TopicID = repair.RebuildIndexes, repair.IndexIntervalBytes, repair.TopicID
	j.scope.Undelete = repair.Undelete
	wish := mend.Wish{Heal: repair.Heal, Salvage: repair.Salvage, Truncate: repair.Truncate, Allowed: repair.allowed(), Endings: repair.endings()}
	if repair.Doubtful != "" {
		wish.KeepDoubtful = new(repair.Doubtful == KeepDoubtful)
	}
	var spool source.Spool
	defer func() { err = errors.Join(err, spool.Close()) }()
	if wish.Replicas, err = repair.replicas(len(j.tasks) > 1 || j.dirs[0].Whole && repair.ReplicaStream == nil && len(j.tasks) == 0, &spool); err != nil {
		return nil, err
	}
	if j.env.Identity, err = repair.identity(j, wish.Replicas); err != nil {
		return nil, err
	}
	return j.write("recover", repair.Writing, func(d *check.Diagnosis, peers *mend.Peers) (mend.Result, error) {
		own := wish
		own.Peers = peers
		return mend.Recover(d, own)
	})
}

var endings = map[Ending]batch.ControlType{Committed: batch.Commit, Aborted: batch.Abort, StillOpen: mend.StillOpen}

func (r *Repair) endings() mend.Endings {
	markers := func(told map[int64]Ending) map[int64]batch.ControlType {
		all := map[int64]batch.ControlType{}
		for key, ending := range told {
			all[key] = endings[ending]
		}
		return all
	}
	e := mend.Endings{All: markers(r.Transactions), At: map[int64]map[int64]batch.ControlType{}}
	for producer, told := range r.TransactionsAt {
		e.At[producer] = markers(told)
	}
	return e
}

func (r *Repair) replicas(many bool, spool *source.Spool) (all []*mend.Replica, err error) {
	paths := r.Replicas
	if r.ReplicaStream != nil {
		all = []*mend.Replica{{Name: "the piped replica", Stream: r.ReplicaStream, Spool: spool}}
	} else if r.Replica != "" {
		paths = append([]string{r.Replica}, paths...)
	}
	for _, path := range paths {
		from := &mend.Replica{Name: path, Many: many}
		if from.Target, err = layout.Resolve(mount.Tree, path); err != nil {
			return nil, err
		}
		all = append(all, from)
	}
	for _, from := range all {
		if t := from.Target; many && (t == nil || !t.Whole && (t.Partitions[0].File != "" || t.Partitions[0].Topic == "")) {
			return nil, errors.New("this replica can fill one partition only: name that one, or give the replica's log directory")
		}
	}
	return all, nil
}

func (r *Repair) validate(j *job) error {
	switch {
	case r.Salvage && r.Truncate:
		return errors.New("--salvage keeps what follows the damage and --truncate drops it: choose one")
	case len(r.Transactions)+len(r.TransactionsAt) > 0 && !r.Salvage:
		return errors.New("--transaction goes with --salvage")
	case r.Doubtful != "" && r.Doubtful != KeepDoubtful && r.Doubtful != DropDoubtful:
		return fmt.Errorf("--doubtful: %q is not keep or drop", r.Doubtful)
	case r.Doubtful == DropDoubtful && !r.Salvage:
		return errors.New("--doubtful drop goes with --salvage")
	case r.IndexIntervalBytes < 0:
		return errors.New("the index interval is negative")
	case r.TopicID != "" && (len(j.tasks) != 1 || j.tasks[0].File != "" || j.dirs[0].Whole):
		return errors.New("--topic-id takes one partition directory")
	}
	for _, told := range append(slices.Collect(maps.Values(r.TransactionsAt)), r.Transactions) {
		for _, ending := range told {
			if _, known := endings[ending]; !known {
				return fmt.Errorf("--transaction: %q is not commit, abort or open", ending)
			}
		}
	}
	if r.TopicID != "" {
		return checkpoint.CheckTopicID(r.TopicID)
	}
	return nil
}
