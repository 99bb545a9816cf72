package campaign

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"logtool/pkg/segment/batch"
)

const firstTimestamp = 1736935200000 // 2025-01-15

// broker writes one partition.
type broker struct {
	*clients
	log *history
}

func writeHistory(r *rand.Rand, s shape, number int) *history {
	h := &history{name: fmt.Sprintf("%s-%d", topic, number), number: number, snapshots: map[int64][]producer{}}
	b := broker{&clients{shape: s, r: r, clock: firstTimestamp, leaderEpoch: pick[int32](r, 0, 0, 0, 2)}, h}
	firstID := pick[int64](r, 1000, 1000, 1000, 2000)
	for i := range s.producers {
		b.state = append(b.state, producer{id: firstID + int64(i)})
	}
	h.epochs = []epochStart{{b.leaderEpoch, 0}}
	if s.expired {
		b.fill(s.sizes[0], false)
	}
	for i, size := range s.sizes {
		b.fill(size, i < s.cleaned)
	}
	if s.expired {
		h.expire()
	}
	b.stop()
	return h
}

// fill rolls, and writes a segment.
func (b broker) fill(size int, cleaned bool) {
	h := b.log
	s := &segment{base: b.next, stem: h.stem(b.next), cleaned: cleaned, closed: true}
	if h.segments = append(h.segments, s); s.base > 0 {
		h.snapshots[s.base] = b.snapshot()
	}
	var uncleaned []byte
	election := b.r.IntN(2 * size) // in half of the segments
	for len(s.data) < size {
		if len(s.data) >= election {
			b.elect(s)
			election = size
		}
		next, txn := b.produce()
		if cleaned {
			if uncleaned = encode(uncleaned, next); !b.thin(&next) {
				continue
			}
		}
		position := len(s.data)
		s.data = encode(s.data, next)
		header, _ := parse(s.data, position)
		s.batches = append(s.batches, &written{header, next.Records, s, txn})
	}
	if cleaned {
		h.deleted = append(h.deleted, uncleaned)
	}
}

func encode(dst []byte, b batch.Batch) []byte {
	dst, err := b.Encode(dst)
	must(err)
	return dst
}

// thin takes records out as the cleaner does, and reports whether any is left.
func (b broker) thin(next *batch.Batch) bool {
	next.Records = slices.DeleteFunc(next.Records, func(batch.Record) bool { return b.r.IntN(3) == 0 })
	return len(next.Records) > 0 && b.r.IntN(4) > 0
}

// elect starts an epoch, whose leader never got the old one's last batches.
func (b broker) elect(s *segment) {
	if !s.cleaned {
		old, tail := b.fork(), formerTail{slices.Clone(s.data), len(s.data)}
		for size := tail.position + between(b.r, pageSize/2, 3*pageSize); len(tail.data) < size; {
			next, _ := old.produce()
			tail.data = encode(tail.data, next)
		}
		s.truncated = append(s.truncated, tail)
	}
	b.leaderEpoch += pick[int32](b.r, 1, 1, 2)
	h := b.log
	h.epochs = append(slices.DeleteFunc(h.epochs, func(e epochStart) bool { return e.start == b.next }), epochStart{b.leaderEpoch, b.next})
}

// expire deletes the oldest segment, as retention does.
func (h *history) expire() {
	h.deleted, h.segments = append(h.deleted, h.segments[0].data), h.segments[1:]
	start := h.segments[0].base
	first := epochStart{h.epochAt(start), start}
	h.epochs = slices.Insert(slices.DeleteFunc(h.epochs, func(e epochStart) bool { return e.start <= start }), 0, first)
}

func (b broker) stop() {
	h, active := b.log, b.log.active()
	h.end, h.highWater, h.recovery = b.next, b.next, b.next
	if active.closed = b.clean; b.clean {
		h.snapshots[h.end] = b.snapshot()
	} else { // a roll flushes, and the high-water mark is written now and then
		h.recovery, h.highWater = active.base, pick(b.r, h.end, pick(b.r, active.batches...).base, pick(b.r, active.batches...).base)
	}
	for _, s := range h.segments {
		s.buildIndexes()
		h.batches = append(h.batches, s.batches...)
	}
}
