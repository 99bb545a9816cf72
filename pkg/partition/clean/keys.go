package clean

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// An eighth of the memory is a bit for each record of a stretch of the log, which
// says that a later record has its key. The rest is a table of keys, from which
// the bits are set. Where the keys do not fit, each reading takes a share of them.

// marks has the bits of the records from first up to end.
type marks struct {
	first, end int64
	bits       []uint64
}

func (m *marks) covers(number int64) bool { return m.first <= number && number < m.end }
func (m *marks) has(number int64) bool {
	return m.bits[(number-m.first)/64]&(1<<((number-m.first)%64)) != 0
}
func (m *marks) set(number int64) { m.bits[(number-m.first)/64] |= 1 << ((number - m.first) % 64) }

// digest stands for a key: 128 bits of its SHA-256.
type digest [16]byte

// slot is a key and its latest record, counted from 1 in the stretch; 0 if it is free.
type slot struct {
	key    digest
	latest uint32
}

const slotBytes = 20

// table is a hash table that does not grow.
type table struct {
	slots []slot
	used  int
}

// find gives a key's slot, or the free one that it would take.
func (t *table) find(key digest) *slot {
	i, _ := bits.Mul64(binary.BigEndian.Uint64(key[8:]), uint64(len(t.slots)))
	for t.slots[i].latest != 0 && t.slots[i].key != key {
		if i++; i == uint64(len(t.slots)) {
			i = 0
		}
	}
	return &t.slots[i]
}

// share is the keys whose digests begin with some bits.
type share struct {
	prefix uint64
	length int
}

func (s share) holds(key digest) bool {
	return binary.BigEndian.Uint64(key[:])>>(64-s.length) == s.prefix
}

var errFull = errors.New("the table of keys is full")

// mark makes the marks for the stretch that begins with a record.
func (c *Cleaner) mark(ctx context.Context, first int64) error {
	memory := c.options.Memory
	records := min(c.segments[len(c.segments)-1].end-first, memory, math.MaxUint32)
	c.marks = marks{}
	m := marks{first, first + records, make([]uint64, (records+63)/64)}
	t := &table{slots: make([]slot, min((memory-memory/8)/slotBytes, 2*records+8))}
	for s := (share{}); s.prefix < 1<<s.length; {
		switch err := c.markShare(ctx, &m, t, s); {
		case errors.Is(err, errFull):
			s = share{2 * s.prefix, s.length + 1}
		case err != nil:
			return err
		default:
			s.prefix++
		}
	}
	c.marks = m
	return nil
}

// markShare reads from the stretch to the end of what is cleaned.
func (c *Cleaner) markShare(ctx context.Context, m *marks, t *table, keys share) error {
	if t.used > 0 {
		clear(t.slots)
		t.used = 0
	}
	decoder := batch.Decoder{MaxBytes: c.options.MaxBatchBytes}
	for i := range c.segments {
		s := &c.segments[i]
		if s.end <= m.first {
			continue
		}
		next := s.first
		err := c.read(ctx, s, func(it *scan.Item, r *segfile.Reader) error {
			number := next
			if next += int64(it.Count); next <= m.first || it.Attributes.Has(batch.Control) || c.aborted(&it.Header) {
				return nil
			}
			data, err := r.Bytes()
			if err != nil {
				return err
			}
			for _ = decoder.Reset(data); decoder.Next(); number++ { // Err has Reset's too
				if key := decoder.Record().Key; key != nil && number >= m.first {
					if sum := sha256.Sum256(key); keys.holds(digest(sum[:])) && !t.meet(m, digest(sum[:]), number) {
						return errFull
					}
				}
			}
			return segfile.DecodeError(s.Path, it, decoder.Err())
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// meet marks the record that had a key before this one. It is false if the table is full.
func (t *table) meet(m *marks, key digest, number int64) bool {
	s := t.find(key)
	if s.latest != 0 {
		m.set(m.first + int64(s.latest) - 1)
	}
	if number >= m.end {
		return true
	}
	if s.latest == 0 {
		t.used++
	}
	*s = slot{key, uint32(number-m.first) + 1}
	return t.used <= len(t.slots)-len(t.slots)/8
}
