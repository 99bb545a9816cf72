package campaign

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"logtool/pkg/segment/batch"
)

// producer is what a broker remembers of one, as in a snapshot.
type producer struct {
	id, lastOffset, time int64
	sequence, delta      int32 // the next sequence; the last batch's offset delta
	epoch                int16
	seen, coordinated    bool
	open                 *transaction
}

// clients makes a partition's batches, one after another.
type clients struct {
	shape
	r           *rand.Rand
	next, clock int64
	leaderEpoch int32
	state       []producer
}

func letters(r *rand.Rand, n int) []byte {
	text := make([]byte, n)
	for i := range text {
		text[i] = byte('a' + r.IntN(26))
	}
	return text
}

// fork gives clients whose batches will leave no trace in these.
func (c *clients) fork() *clients {
	other := *c
	other.state = slices.Clone(c.state)
	for i, p := range other.state {
		if p.open != nil {
			other.state[i].open = new(*p.open)
		}
	}
	return &other
}

func (c *clients) produce() (batch.Batch, *transaction) {
	c.clock += int64(between(c.r, 1, 200))
	if len(c.state) == 0 {
		return c.data(), nil
	}
	p := &c.state[c.r.IntN(len(c.state))]
	if txn := p.open; txn != nil && c.r.IntN(5) == 0 {
		return c.endTransaction(p), txn
	}
	b := c.data()
	b.ProducerID, b.ProducerEpoch, b.BaseSequence = p.id, p.epoch, p.sequence
	if c.kind == "transactional" {
		if b.Attributes |= batch.Transactional; p.open == nil {
			p.open = &transaction{producer: p.id, first: b.BaseOffset, marker: -1}
		}
	}
	p.seen, p.lastOffset, p.delta, p.time = true, b.LastOffset, int32(len(b.Records)-1), 0
	p.sequence += p.delta + 1
	for _, record := range b.Records {
		p.time = max(p.time, record.Timestamp)
	}
	return b, p.open
}

func (c *clients) data() batch.Batch {
	count, late := between(c.r, 1, c.records), int64(pick(c.r, 0, 0, 0, 0, 0, 0, 0, 300))
	if c.batchSize > 0 {
		count = 2
	}
	records := make([]batch.Record, count)
	for i := range records {
		size := between(c.r, 20, 140)
		if c.batchSize > 0 { // the rest of each record takes 13 bytes
			size = (c.batchSize-headerSize+i)/2 - 13
		} else if c.r.IntN(400) == 0 {
			size = between(c.r, 1000, 5000)
		}
		records[i] = batch.Record{Timestamp: c.clock - late + int64(i), Key: fmt.Appendf(nil, "k%03d", c.r.IntN(100)), Value: letters(c.r, size)}
	}
	return c.assign(c.codec, records...)
}

func (c *clients) assign(codec batch.Codec, records ...batch.Record) batch.Batch {
	b := batch.New(c.next, codec, records...)
	b.LeaderEpoch, c.next = c.leaderEpoch, b.LastOffset+1
	return b
}

func (c *clients) endTransaction(p *producer) batch.Batch {
	txn, kind := p.open, pick(c.r, batch.Abort, batch.Commit, batch.Commit)
	b := c.assign(batch.None, batch.Record{Timestamp: c.clock, Key: []byte{0, 0, 0, byte(kind)}, Value: make([]byte, 6)})
	if c.bumps {
		p.epoch, p.sequence, p.lastOffset, p.delta = p.epoch+1, 0, -1, 0
	}
	b.Attributes, b.ProducerID, b.ProducerEpoch = batch.Transactional|batch.Control, p.id, p.epoch
	p.open, p.time, p.coordinated = nil, c.clock, true
	txn.marker, txn.aborted, txn.stable = b.BaseOffset, kind == batch.Abort, c.next
	for _, other := range c.state {
		if other.open != nil {
			txn.stable = min(txn.stable, other.open.first)
		}
	}
	return b
}

func (c *clients) snapshot() []producer {
	return slices.DeleteFunc(slices.Clone(c.state), func(p producer) bool { return !p.seen })
}
