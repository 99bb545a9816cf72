// Package offsets reads what consumer groups have committed, now or at an earlier
// moment, from the partitions of __consumer_offsets.
//
// It follows a group coordinator. Of the commits of one group to one partition, the
// one that lies last in the log counts. A commit in a transaction counts from the
// marker that commits it, and even then not against a commit that lies after it. A
// tombstone deletes an offset, and what open transactions hold for it. The tombstone
// of a group deletes no offset: a group that changes its protocol writes one too.
package offsets

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// Options say what to read. The zero value is every group, at the end of the log.
type Options struct {
	// Group is the only one to read, if it is set.
	Group string
	// At leaves out what the brokers wrote after this time, in epoch milliseconds.
	At *int64
	// MaxBatchBytes is the limit on decoding; 0 means batch.DefaultMaxBytes.
	MaxBatchBytes int64
}

// Result is the groups, and how far to trust them.
type Result struct {
	At     *int64  `json:"at,omitempty"`
	Groups []Group `json:"groups"` // by name
	// Doubts say why an offset may be wrong or missing.
	Doubts []string `json:"doubts"`
	// Notes say what was not read, and why a group has no offsets.
	Notes []string `json:"notes"`
}

// Group is a group that exists.
type Group struct {
	Name string `json:"group"`
	// Kind is "classic", "consumer", "share" or "streams"; or "simple" for a group
	// of which the log has only commits.
	Kind    string   `json:"kind"`
	Path    string   `json:"path"`    // the replica that it was read from
	Offsets []Offset `json:"offsets"` // by topic and partition
	// Pending are the commits of transactions that were still open.
	Pending []Offset `json:"pending"`
}

// Offset is one commit.
type Offset struct {
	Topic       string `json:"topic"`
	Partition   int32  `json:"partition"`
	Offset      int64  `json:"offset"`       // the next to read; negative for none
	LeaderEpoch int32  `json:"leader_epoch"` // −1 if it is not known
	Metadata    string `json:"metadata"`
	Timestamp   int64  `json:"timestamp"` // when a broker wrote it
	// Doubtful means that one of the result's doubts concerns it.
	Doubtful bool `json:"doubtful"`
	// The partition's bounds as they are now, and the offsets from the commit to its
	// end, if the partition is at hand. Past the end, the lag is negative.
	StartOffset *int64 `json:"start_offset,omitempty"`
	EndOffset   *int64 `json:"end_offset,omitempty"`
	Lag         *int64 `json:"lag,omitempty"`

	topicID string // "" if the commit does not tell
}

// Read reads the partitions of __consumer_offsets that the paths are or hold. Of
// several replicas it takes the most complete. Lag comes from the other partitions
// among the paths, and in their log directories. Damage is a doubt, not an error.
func Read(ctx context.Context, paths []string, options Options) (*Result, error) {
	c, err := find(ctx, paths, options)
	if err != nil {
		return nil, err
	}
	r := &Result{At: options.At, Groups: []Group{}, Doubts: []string{}, Notes: []string{}}
	numbers := c.wanted(r)
	answers, err := c.answerAll(ctx, numbers)
	if err != nil {
		return nil, err
	}
	if holders := slices.DeleteFunc(slices.Clone(answers), func(a *answer) bool { return !a.mentions }); options.Group != "" && len(holders) > 1 {
		return nil, fmt.Errorf("%s and %s both hold group %q, as after a change in the number of partitions; name the one that the brokers use", holders[0].path, holders[1].path, options.Group)
	} else if options.Group != "" && len(holders) == 1 {
		answers = holders // what is wrong with the others cannot touch it
	} else if options.Group != "" {
		r.Notes = append(r.Notes, c.whereIs(options.Group))
	}
	for _, a := range answers {
		for _, g := range a.groups {
			r.Groups = append(r.Groups, *g)
		}
		r.Doubts, r.Notes = append(r.Doubts, a.doubts...), append(r.Notes, a.notes...)
	}
	slices.SortFunc(r.Groups, func(a, b Group) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Path, b.Path)) })
	c.noteUnseen(r, numbers)
	return r, c.addLag(ctx, r)
}

// WriteCSV writes the lines that kafka-consumer-groups.sh takes with --reset-offsets
// --from-file. It leaves out negative offsets, which that would take for the log start.
func (g *Group) WriteCSV(to io.Writer) error {
	var rows [][]string
	for _, o := range g.Offsets {
		if o.Offset >= 0 {
			rows = append(rows, []string{o.Topic, strconv.Itoa(int(o.Partition)), strconv.FormatInt(o.Offset, 10)})
		}
	}
	return csv.NewWriter(to).WriteAll(rows)
}
