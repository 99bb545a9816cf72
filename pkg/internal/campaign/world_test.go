package campaign

import (
	"fmt"
	"math/rand/v2"

	"logtool/pkg/segment/batch"
)

const topic = "orders"

// shape is what the partitions of a world have in common.
type shape struct {
	kind      string // plain, compacted, transactional or compressed
	clean     bool   // the broker stopped in good order
	bare      bool   // the index files are left out
	expired   bool   // retention has deleted a segment
	bumps     bool   // transaction version 2: each marker raises the producer's epoch
	producers int    // idempotent or transactional ones
	codec     batch.Codec
	batchSize int   // of every batch, or 0 if they vary
	records   int   // the most in a batch
	sizes     []int // where each segment rolls, roughly
	cleaned   int   // how many segments the cleaner has rewritten
}

// world is all that the generator wrote.
type world struct {
	shape
	topicID    string
	partitions []*history
	sound      disk
}

// history is one partition's log.
type history struct {
	name                     string
	number                   int
	segments                 []*segment
	batches                  []*written
	epochs                   []epochStart
	snapshots                map[int64][]producer
	deleted                  [][]byte // logs that retention or the cleaner removed
	end, highWater, recovery int64
}

type segment struct {
	base      int64
	stem      string // the path without a suffix
	data      []byte
	batches   []*written
	cleaned   bool
	closed    bool
	index     []indexEntry
	times     []timeEntry
	truncated []formerTail
}

// formerTail is a segment as it was before a new leader had it cut at a position.
type formerTail struct {
	data     []byte
	position int
}

type written struct {
	stored
	records []batch.Record
	segment *segment
	txn     *transaction
}

type transaction struct {
	producer      int64
	first, stable int64
	marker        int64 // −1 while it is open
	aborted       bool
}

type epochStart struct {
	epoch int32
	start int64
}

func pick[T comparable](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

func between(r *rand.Rand, low, high int) int { return low + r.IntN(high-low+1) }

func drawShape(r *rand.Rand) shape {
	s := shape{
		kind:  pick(r, "plain", "plain", "compacted", "transactional", "compressed"),
		clean: r.IntN(2) == 0, bare: r.IntN(3) == 0, expired: r.IntN(2) == 0,
		producers: pick(r, 0, 0, 1, 1, 3), records: pick(r, 1, 4, 8, 8, 30),
	}
	for range between(r, 3, 5) {
		s.sizes = append(s.sizes, between(r, 3*pageSize, 9*pageSize))
	}
	switch s.kind {
	case "plain":
		s.batchSize = pick(r, 0, 0, 0, 0, 0, 333, 512)
	case "compacted":
		s.cleaned, s.expired = between(r, 1, len(s.sizes)-2), false
	case "transactional":
		s.producers, s.bumps = between(r, 1, 3), r.IntN(2) == 0
	case "compressed":
		s.codec, s.records = batch.Codec(between(r, 1, 4)), max(s.records, 8)
	}
	return s
}

func newWorld(r *rand.Rand) *world {
	w := &world{shape: drawShape(r), topicID: string(letters(r, 21)) + "A"}
	for number := range pick(r, 2, 2, 2, 3) {
		w.partitions = append(w.partitions, writeHistory(r, w.shape, number))
	}
	w.sound = w.files()
	return w
}

func (s shape) String() string {
	text := fmt.Sprintf("%s, %d producers", s.kind, s.producers)
	if s.batchSize > 0 {
		text += fmt.Sprintf(", batches of %d", s.batchSize)
	}
	if s.bare {
		text += ", no indexes"
	}
	if !s.clean {
		text += ", unclean"
	}
	return text
}

func (h *history) stem(offset int64) string { return fmt.Sprintf("%s/%020d", h.name, offset) }

func (h *history) active() *segment { return h.segments[len(h.segments)-1] }

func (h *history) epochAt(offset int64) int32 {
	epoch := int32(-1)
	for _, e := range h.epochs {
		if e.start <= offset {
			epoch = e.epoch
		}
	}
	return epoch
}
