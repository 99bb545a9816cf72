// Package plan holds what a repair will do, as a value. Nothing here touches a
// disk: a plan is read through Over, printed, or handed to package journal.
package plan

import (
	"io"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
)

// Plan is all that one run does to one partition.
type Plan struct {
	Place layout.Partition
	// Changes has one for each file at most. Logs change in this order.
	Changes []Change
	Actions []Action
	Lost    []Loss
	// Creates means that the partition's directory does not exist yet.
	Creates bool
	// Becomes is the name that the directory, a set-aside one, takes in the end.
	// A directory that has the name is set aside.
	Becomes string
	// AltersLog means that the clean-shutdown file is untrue afterwards.
	AltersLog bool
	// MendsInside means that it mends damage which intact batches follow, and
	// Urgent that a start without the marker would cut the log there.
	MendsInside, Urgent bool
}

// Change is what becomes of one file of a partition or of its log directory.
type Change struct {
	Path    string
	Remove  bool
	Content Content
	// Derive, if set, gives the content only when it is needed.
	Derive func() ([]byte, error)
	// Write, if set, makes a log too large to hold, of Length bytes. It is for the
	// journal alone: Over does not show it.
	Write  func(io.Writer) error
	Length int64
	// Line, if set, changes one line of an offset checkpoint, which held Was.
	// A Was of checkpoint.NoLine adds the line, and such an offset removes it.
	Line *checkpoint.Offset
	Was  int64
}

// Size is that of the new file, unless it is yet to be derived.
func (c Change) Size() int64 { return c.Content.Size() + c.Length }

// Action tells of one thing that is done to one file.
type Action struct{ Action, Path, Message string }

// Loss is what a log loses.
type Loss struct {
	Path                    string
	Bytes                   int64
	FirstOffset, LastOffset *int64
}

// With is the plan with more changes, which take the place of any earlier ones
// to the same files.
func (p Plan) With(changes ...Change) Plan {
	paths := make(map[string]bool, len(changes))
	for _, c := range changes {
		paths[c.Path] = true
	}
	p.Changes = append(slices.DeleteFunc(slices.Clone(p.Changes), func(c Change) bool { return paths[c.Path] }), changes...)
	return p
}
