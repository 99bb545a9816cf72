package scan

import (
	"hash/crc32"
	"math/bits"

	"logtool/pkg/internal/crc32c"
	"logtool/pkg/segment/batch"
)

// A file full of plausible but false headers would cost a long checksum for
// each. Once enough work has been wasted on those, ranges are summed from
// running checksums of the file, which cost one pass however many ask.
const (
	wasteAllowed = 64 << 20
	sumBlock     = 1 << 10
)

type sums struct {
	wasted   int64
	prefixes [2]*prefixSums // by magic: old and new
}

// checksum is crc32.Update, with one of the two tables that a header can name.
func checksum(sum uint32, table *crc32.Table, data []byte) uint32 {
	if table == crc32.IEEETable {
		return crc32.Update(sum, table, data)
	}
	return crc32c.Update(sum, data)
}

// sumMatches reports whether h's checksum holds for a batch from pos to end.
func (s *Scanner) sumMatches(pos, end int64, h *batch.Header) bool {
	skip, table := h.Checksum()
	from := pos + int64(skip)
	if from > end {
		return false
	}
	var sum uint32
	var ok bool
	switch {
	case s.sums.wasted > wasteAllowed && end-from > 4*sumBlock && s.stream == nil:
		sum, ok = s.sumByPrefix(from, end, h.Magic/2, table)
	case end-pos <= 2*fullRead:
		data := s.peek(pos, int(end-pos))
		if ok = int64(len(data)) >= end-pos; ok {
			sum = checksum(0, table, data[skip:end-pos])
		}
	default:
		sum, ok = s.update(0, table, from, end)
	}
	if ok && sum == h.CRC {
		return true
	}
	s.sums.wasted += end - from
	return false
}

// update runs a checksum over a range of any size.
func (w *window) update(sum uint32, table *crc32.Table, from, to int64) (uint32, bool) {
	for from < to {
		data := w.peek(from, 1)
		if len(data) == 0 {
			return sum, false
		}
		data = data[:min(int64(len(data)), to-from)]
		sum, from = checksum(sum, table, data), from+int64(len(data))
	}
	return sum, true
}

// prefixSums holds the checksum of the file up to every sumBlock bytes.
type prefixSums struct {
	window     window
	table      *crc32.Table
	sums       []uint32
	powers     [4][256]uint32 // x^(8·j·256^i), modulo the polynomial
	head, tail lastBlock
}

// lastBlock spares a read when one end of a range lies near the last range's.
type lastBlock struct {
	start int64
	size  int
	data  [sumBlock]byte
}

func (s *Scanner) sumByPrefix(from, to int64, family int8, table *crc32.Table) (uint32, bool) {
	p := s.sums.prefixes[family]
	if p == nil {
		p = &prefixSums{window: window{r: s.r, path: s.path, origin: s.origin, size: s.size, hold: -1}, table: table, sums: []uint32{0}}
		step := uint32(1 << (31 - 8))
		for i := range p.powers {
			power := uint32(1 << 31)
			for j := range p.powers[i] {
				p.powers[i][j], power = power, p.multiply(power, step)
			}
			step = power
		}
		s.sums.prefixes[family] = p
	}
	head, ok1 := p.upTo(from, &p.head)
	whole, ok2 := p.upTo(to, &p.tail)
	if p.window.err != nil {
		s.fail(p.window.err)
	}
	// sum(AB) = sum(A)·x^(8·|B|) + sum(B)
	for i := range p.powers { // a batch's length fits 32 bits
		head = p.multiply(p.powers[i][byte((to-from)>>(8*i))], head)
	}
	return whole ^ head, ok1 && ok2
}

func (p *prefixSums) upTo(pos int64, last *lastBlock) (uint32, bool) {
	block := pos / sumBlock
	for n := int64(len(p.sums)); n <= block; n++ {
		sum, ok := p.window.update(p.sums[n-1], p.table, (n-1)*sumBlock, n*sumBlock)
		if !ok {
			return 0, false
		}
		p.sums = append(p.sums, sum)
	}
	start, rest := block*sumBlock, int(pos%sumBlock)
	if last.start != start || last.size < rest {
		last.start, last.size = start, p.window.readAt(last.data[:], start)
	}
	return crc32.Update(p.sums[block], p.table, last.data[:rest]), last.size >= rest
}

// multiply multiplies two polynomials in the checksum's reflected form.
func (p *prefixSums) multiply(a, b uint32) (product uint32) {
	poly := p.table[0x80]
	for ; a != 0; a <<= 1 {
		product ^= b & -(a >> 31)
		b = b>>1 ^ poly&-(b&1)
	}
	return product
}

// FlippedBit finds the one bit, in the checksum of data's first batch or under it,
// that would make it hold. A checksum is linear: the difference between the stored
// and the computed one depends only on how far from the end the flipped bit lies.
func FlippedBit(data []byte) (at int64, mask byte, found bool) {
	var h batch.Header
	if h.Parse(data) != nil || h.Size > int64(len(data)) {
		return 0, 0, false
	}
	from, table := h.Checksum()
	syndrome := crc32.Checksum(data[from:h.Size], table) ^ h.CRC
	if bit := bits.TrailingZeros32(syndrome); bits.OnesCount32(syndrome) == 1 {
		return int64(from - 1 - bit/8), 1 << (bit % 8), true
	}
	poly := table[0x80]
	for k, effect := int64(0), poly; k < 8*(h.Size-int64(from)); k, effect = k+1, effect>>1^poly&-(effect&1) {
		if effect == syndrome {
			return h.Size - 1 - k/8, 0x80 >> (k % 8), true
		}
	}
	return 0, 0, false
}
