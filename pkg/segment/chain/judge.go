package chain

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// sentence is what a stretch deserves. The gravest is carried out first, since
// that may explain what speaks against its neighbours.
type sentence struct {
	gravity int // 0 if it stays
	doubt   bool
	con     witnesses
}

var errUntied = errors.New("they lie as a misplaced page would, and nothing ties them to this place")

// testimony sums up what is said of a stretch. One batch's epoch may be a
// flipped bit, so it counts only if it stands alone.
func (c *court) testimony(s stretch) (t testimony) {
	wrongEpochs := 0
	for i := s.from; i < s.to; i++ {
		t.pro, t.con, wrongEpochs = t.pro|c.said[i].pro, t.con|c.said[i].con&^epochs, wrongEpochs+bits.OnesCount8(uint8(c.said[i].con&epochs))
	}
	if t.note(epochs, false, wrongEpochs == s.to-s.from || s.onePage && wrongEpochs > 1); t.pro&(timeIndex|snapshots) == 0 && (s.left == twin || s.right == twin || s.onePage && (s.seams() == 0 || c.items[s.from].Position%scan.Page == 0)) {
		t.pro &^= offsetIndex // another partition's batches may lie just where ours do
	}
	return t
}

// anchored reports whether a stretch starts or ends just as the file must.
func (c *court) anchored(s stretch) bool {
	return s.left != twin && s.right != twin && (s.to == len(c.items) || c.leads(s) && (c.Base > 0 || c.items[s.to].Kind == scan.Torn))
}

// weigh passes sentence on a stretch whose producers' sequences break so often.
func (c *court) weigh(s stretch, breaks int, kept []bool) sentence {
	t := c.testimony(s)
	t.note(sequences, false, breaks > 0)
	// An index that fits nothing in the file may be the stranger itself.
	firm := t.con &^ hearsay &^ ((offsetIndex | timeIndex) &^ c.credible)
	whole, seams := s.from == 0 && s.to == len(c.items), s.seams()
	page := s.onePage && s.left != closed && s.right != closed && !whole
	// Against a long stretch both indexes are one witness: they are lost and copied together.
	kinds := bits.OnesCount8(uint8(t.con&^(hearsay|timeIndex|offsetIndex))) + min(int(t.con&(timeIndex|offsetIndex)), 1)
	verdict := sentence{gravity: 1 + min(breaks, 8) + 10*seams + 30*bits.OnesCount8(uint8(firm)), doubt: true, con: t.con}
	rejected, leads := c.rejectedInIsland(s, kept)
	switch {
	case c.vouchedFor(s):
		return sentence{}
	case s.onePage && t.pro&offsetIndex == 0 && (c.swapped(s, kept) || rejected > 0 && (!leads || rejected > 1)):
		verdict.doubt = false
	case s.onePage && t.pro == 0 && rejected > 0:
	case page && t.pro&offsetIndex == 0 && (firm&offsetIndex != 0 || seams == 2 && t.pro != 0) && !c.dense: // it may be from before a cleaning
	case t.pro != 0 && page && s.to-s.from > 1 && c.deposes(s.to) && c.singledOut(s): // no flipped bit gives a whole page a later leader
	case t.pro != 0:
		if seams+min(breaks, 1) < 2 || firm == 0 {
			return sentence{}
		}
	case seams > 0 && firm != 0 && (firm != sequences || !c.anchored(s)), page && bits.OnesCount8(uint8(firm)) >= 2, kinds >= 2 && t.con&snapshots != 0,
		s.onePage && seams == 2 && t.con != 0:
		verdict.doubt = false
	case seams > 0 && (t.con != 0 || !c.anchored(s) && !c.joined(s.from) && !c.joined(s.to)), page && firm != 0, kinds >= 2, c.overruns(s), page && c.singledOut(s):
	default:
		return sentence{}
	}
	return verdict
}

// overruns reports whether a stretch goes on, offset by offset, past the next segment's start.
func (c *court) overruns(s stretch) bool {
	return c.Ceiling > 0 && s.to+1 < len(c.items) && c.joined(s.to) && c.items[s.to].LastOffset >= c.Ceiling
}

// joined reports whether item i has just the offset that the one before leads to.
func (c *court) joined(i int) bool {
	return i > 0 && i < len(c.items) && c.items[i].Follows(&c.items[i-1]) && c.items[i].BaseOffset == c.items[i-1].LastOffset+1
}

// rejectedInIsland counts the batches that do not fit among those with which a stretch
// shares an island within one page: whatever wrote them wrote it too. An island that
// leads the file has damage on one side only.
func (c *court) rejectedInIsland(s stretch, kept []bool) (rejected int, leads bool) {
	framed := func(i int) bool { // it is a batch, whole or not, that the one before leads to
		return i > 0 && i < len(kept) && c.items[i].Size == c.items[i].Length && c.items[i-1].Size == c.items[i-1].Length &&
			c.items[i].BaseOffset > c.items[i-1].LastOffset && c.items[i].Position%scan.Page != 0
	}
	island := s
	for framed(island.from) && c.inOnePage(stretch{from: island.from - 1, to: island.to}) {
		island.from--
	}
	for framed(island.to) && c.inOnePage(stretch{from: island.from, to: island.to + 1}) {
		island.to++
	}
	for i := island.from; i < island.to; i++ {
		// A deposed leader wrote to the log's own page, and a flipped bit says nothing of the page.
		flipped := i > island.from && kept[i-1] && OneBit(c.items[i].BaseOffset, c.items[i-1].LastOffset+1)
		// Nor does an offset whose first bytes the damage before it has reached: its last byte still leads to the next batch.
		flipped = flipped || i > 0 && i+1 < len(kept) && kept[i+1] && !c.items[i-1].Kind.Ordered() && !c.joined(i+1) &&
			byte(c.items[i].BaseOffset+c.items[i].Span()) == byte(c.items[i+1].BaseOffset)
		if c.items[i].Kind.Ordered() && !kept[i] && !flipped && !errors.Is(c.refuted[i], errDeposed) {
			rejected++
		}
	}
	broken := func(i int) bool { return i < len(kept) && !c.items[i].Kind.Ordered() }
	if leads = island.from == 0; !broken(island.to) || !leads && !broken(island.from-1) {
		return 0, leads
	}
	return rejected, leads
}

// singledOut reports whether hearsay is against each batch of a stretch and neither of their
// neighbours, and it fills a page or begins the active segment with a gap.
func (c *court) singledOut(s stretch) bool {
	for i := max(s.from-1, 0); i < min(s.to+1, len(c.items)); i++ {
		if inside := s.from <= i && i < s.to; c.refuted[i] == nil && inside != (c.said[i].con&hearsay != 0) {
			return false
		}
	}
	return c.beginsLate(s) || c.items[s.from].Position%scan.Page == 0 && (s.to == len(c.items) || c.items[s.to].Position%scan.Page == 0)
}

// repeated reports whether the file holds a batch more than once.
func (c *court) repeated(i int) bool {
	if c.copies == nil {
		c.copies = make(map[batch.Header]int, len(c.items))
		for j := range c.items {
			c.copies[c.items[j].Header]++
		}
	}
	return c.copies[c.items[i].Header] > 1
}

// swapped reports whether a stretch has changed places with the page beside it.
func (c *court) swapped(s stretch, kept []bool) bool {
	low, high := c.Floor, cmp.Or(c.Ceiling, math.MaxInt64)
	if s.from > 0 {
		low = c.items[s.from-1].LastOffset + 1
	}
	if s.to < len(kept) {
		high = c.items[s.to].BaseOffset
	}
	return c.joined(s.to+1) && !kept[s.to] && c.items[s.to].Position%scan.Page == 0 && high == low && low < c.items[s.from].BaseOffset ||
		c.joined(s.from-1) && !kept[s.from-1] && c.items[s.from].Position%scan.Page == 0 && high == low && high > c.items[s.to-1].LastOffset+1
}

func (c *court) vouchedFor(s stretch) bool {
	return within(c.Vouched, c.items[s.from].BaseOffset, c.items[s.to-1].LastOffset)
}

func within(ranges []checkpoint.Range, first, last int64) bool {
	return slices.ContainsFunc(ranges, func(r checkpoint.Range) bool { return r.First <= first && last <= r.Last })
}

// judge puts out of play those of the kept stretches that fare worse than their
// neighbours, and reports whether there were any.
func (c *court) judge(kept []bool) (found bool) {
	all := c.stretches(func(i int) bool { return kept[i] })
	sentences := make([]sentence, len(all)+2)
	for n, breaks := range c.sequenceBreaks(all) {
		sentences[n+1] = c.weigh(all[n], breaks, kept)
	}
	gravest := 0 // a sequence may break against any other stretch
	for _, verdict := range sentences {
		if verdict.con&sequences != 0 {
			gravest = max(gravest, verdict.gravity)
		}
	}
	for n, s := range all {
		verdict := sentences[n+1]
		if verdict.gravity == 0 || verdict.gravity < max(sentences[n].gravity, sentences[n+2].gravity) || verdict.con&sequences != 0 && verdict.gravity < gravest {
			continue
		}
		why := errUntied
		if verdict.con != 0 {
			why = fmt.Errorf("they disagree with %s", verdict.con)
		}
		if last := (stretch{from: s.to - 1, to: s.to}); c.flippedAt(last.from) && c.against(s, ^hearsay) == c.against(last, ^hearsay) {
			s = last
		}
		guilty := c.guilty(s)
		for i := s.from; i < s.to; i++ {
			c.refuted[i], c.doubted[i], found = why, verdict.doubt || i < guilty.from || i >= guilty.to, true
		}
	}
	return found
}

// flippedAt reports whether a witness is against batch i, and one bit in its offset explains why it clashes
// with the next. No misplaced page does, since they lie back to back within one.
func (c *court) flippedAt(i int) bool {
	return c.said[i].con&^hearsay != 0 && i+1 < len(c.items) && c.items[i+1].Kind.Ordered() && c.movable(i) &&
		c.inOnePage(stretch{from: i, to: i + 2}) && !c.items[i+1].Follows(&c.items[i])
}

// guilty is the part of a stretch that the witnesses' word reaches. A page from before a truncation
// begins with the log's own batches, and a page's last batch may pass by chance and hide its edge.
func (c *court) guilty(s stretch) stretch {
	against := func(t testimony) bool { return t.con&^hearsay != 0 }
	first := slices.IndexFunc(c.said[s.from:s.to], against)
	if first < 0 {
		return s
	}
	if it := &c.items[s.from+first]; slices.ContainsFunc(c.Epochs, func(e checkpoint.Epoch) bool { return e.StartOffset == it.BaseOffset && e.Epoch > it.LeaderEpoch }) {
		s.from += first
	}
	last := s.to - 1
	for !against(c.said[last]) {
		last--
	}
	for c.items[s.to-1].Position/scan.Page > c.items[last].Position/scan.Page {
		s.to--
	}
	return s
}

func (w witnesses) String() string {
	var names []string
	for bit, name := range witnessNames {
		if w&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " and ")
}
