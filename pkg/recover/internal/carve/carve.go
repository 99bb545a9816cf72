// Package carve rebuilds partitions from the batches that lie on a disk, with no
// help from its file system.
//
// A file is stored in extents of whole 4 KiB pages, so what shares a page shares a
// file, and any page's edge may be a break. A checksum ties the pages of one batch
// together. But it covers neither the offset nor the length, and cannot tell apart
// two tails that are alike. Every partition counts from 0, and so does one
// producer's sequence in each. So a link that the checksum does not prove is made
// only if nothing else on the disk could stand on either side of it.
//
//	sweep   find runs of batches that lie back to back
//	join    complete the batches that a break has split
//	nested  drop what is only the value of a record
//	cut     part runs where another run could just as well go on
//	copies  drop duplicates, and mark what live files hold
//	link    put the runs of a partition in a row
//	names   ask checkpoints and the metadata log whose they are
//	write   make a directory of each row
//
// Memory follows the number of extents. Batches are read again at each step.
package carve

import (
	"context"
	"io"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
)

// Job is one image to carve.
type Job struct {
	Image    io.ReaderAt
	Path     string
	Size     int64
	Out      string
	Except   []layout.Partition
	Progress func(done, total int64)
}

// Result says what was found on a disk.
type Result struct {
	Pieces []Piece `json:"pieces"`
	// Topics are those that the disk names, whether or not a piece is theirs.
	Topics []Topic `json:"topics"`
	// Live, Duplicate and Nested are the bytes of the batches that were left out: for
	// being in a live file, in a piece already, or the value of a record.
	Live      int64 `json:"live_bytes"`
	Duplicate int64 `json:"duplicate_bytes"`
	Nested    int64 `json:"nested_bytes"`
	// Joined counts the batches that were put together from two extents, and Torn
	// those of which only the start was found.
	Joined   int64    `json:"joined_batches"`
	Torn     int64    `json:"torn_batches"`
	Warnings []string `json:"warnings"`
}

type carver struct {
	Job
	Result
	ctx    context.Context
	err    error // the first failure, after which nothing is read
	runs   []*run
	rows   [][]*run
	ends   map[int64][]int64 // where files may end, by the place in the page
	filled []extent          // by joined batches
	budget int64             // bytes that guesses at a join may still read
	lines  map[checkpoint.Partition]int64
	topics map[string]Topic // by id
}

// Run carves. After an error the result has the pieces that are complete.
func Run(ctx context.Context, job Job) (*Result, error) {
	job.Image = source.Cancellable(ctx, job.Image)
	c := &carver{Job: job, ctx: ctx, budget: 256<<20 + job.Size/4, ends: map[int64][]int64{}, lines: map[checkpoint.Partition]int64{}, topics: map[string]Topic{}}
	c.Result = Result{Pieces: []Piece{}, Topics: []Topic{}, Warnings: []string{}}
	for _, step := range []func(){c.sweep, c.join, c.dropNested, c.cut, c.dropCopies, c.markLive, c.link, c.readMetadata, c.write} {
		if c.err == nil {
			step()
		}
	}
	return &c.Result, c.err
}

func (c *carver) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}
