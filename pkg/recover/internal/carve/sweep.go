package carve

import (
	"bytes"
	"fmt"
	"runtime"
	"sync"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

const (
	chunkBytes = 4 << 20
	// ownBytes is how many a batch must have on a page to show that the page is its own.
	ownBytes = 8
	// What other data can fill memory with is bounded.
	maxHeaders    = 100_000
	maxEndsAtByte = 1000
)

// chunk is what one worker found in a part of the image.
type chunk struct {
	items []scan.Item
	ends  []int64
	texts [][]byte
	err   error
	done  chan struct{}
}

var zeros [page]byte

// page notes where a file may end, and keeps what may be one of Kafka's small files.
func (k *chunk) page(position int64, data []byte) {
	if isText(data) {
		k.texts = append(k.texts, bytes.Clone(bytes.TrimRight(data, "\x00")))
	} else if bytes.HasSuffix(data, zeros[:8]) && !bytes.Equal(data, zeros[:len(data)]) {
		for bytes.HasSuffix(data, zeros[:64]) {
			data = data[:len(data)-64]
		}
		k.ends = append(k.ends, position+int64(len(bytes.TrimRight(data, "\x00"))))
	}
}

// sweep reads the image on several threads, and gathers their finds in order.
func (c *carver) sweep() {
	var workers sync.WaitGroup
	defer workers.Wait()
	ahead := int64(min(runtime.GOMAXPROCS(0), 3)+1) * chunkBytes
	var queue []*chunk
	g := gatherer{carver: c, run: new(run)}
	for done, next := int64(0), int64(0); done < c.Size && c.err == nil; queue = queue[1:] {
		for ; next < min(c.Size, done+ahead); next += chunkBytes {
			k, from := &chunk{done: make(chan struct{})}, next
			queue = append(queue, k)
			workers.Go(func() {
				defer close(k.done)
				k.err = scan.Sweep(c.Image, c.Path, from, min(from+chunkBytes, c.Size), c.Size, func(it *scan.Item) { k.items = append(k.items, *it) }, k.page)
			})
		}
		k := queue[0]
		<-k.done
		c.fail(k.err)
		g.take(k)
		if done = min(done+chunkBytes, c.Size); c.Progress != nil {
			c.Progress(done, c.Size)
		}
	}
	if g.headers > maxHeaders {
		c.Warnings = append(c.Warnings, fmt.Sprintf("only the first %d of %d lone headers were tried for a join", maxHeaders, g.headers))
	}
}

// gatherer makes runs of batches.
type gatherer struct {
	*carver
	run     *run // the last with a whole batch
	headers int
}

func (g *gatherer) take(k *chunk) {
	for i := range k.items {
		switch it := &k.items[i]; {
		case it.Position < g.run.to: // the worker began inside a batch
		case it.Kind == scan.Intact:
			g.batch(&it.Header, it.Position)
		case g.run.size == 0 || it.Position > g.run.to || room(it.Position) == 0:
			if g.headers++; g.headers <= maxHeaders {
				g.start(&it.Header, it.Position)
			}
		}
	}
	for _, end := range k.ends {
		if list := g.ends[end%page]; len(list) < maxEndsAtByte {
			g.ends[end%page] = append(list, end)
		}
	}
	for _, text := range k.texts {
		g.readText(text)
	}
}

func (g *gatherer) start(h *batch.Header, pos int64) *run {
	r := &run{image: g.Image, first: *h, from: pos, to: pos, lead: pos - g.run.to}
	g.runs = append(g.runs, r)
	return r
}

func (g *gatherer) batch(h *batch.Header, pos int64) {
	r := g.run
	goesOn := r.size > 0 && r.to == pos && ordered(&r.last, h) &&
		(consecutive(&r.last, h) || g.tied(&r.last, pos, pos-r.last.Size, pos+h.Size))
	if loose(pos) && !g.confirmed(h, pos, goesOn) {
		return
	}
	if !goesOn {
		r = g.start(h, pos)
	}
	r.add(pos, pos+h.Size)
	r.last, g.run = *h, r
}

// confirmed reports whether a loose batch's offset is its own, and not that of an
// equally long one whose page happens to lie before it.
func (g *gatherer) confirmed(h *batch.Header, pos int64, goesOn bool) bool {
	if after := g.after(pos + h.Size); len(after) >= 8 && !blank(after) {
		return int64(be.Uint64(after)) == h.LastOffset+1
	}
	before := &g.run.last
	return goesOn && (h.Size != before.Size || h.BaseSequence > 0 && h.ProducerID == before.ProducerID)
}

// after is the first bytes from pos on that share a page with those before it.
func (c *carver) after(pos int64) []byte { return c.read(pos, pos+min(room(pos), batch.HeaderSize)) }

func blank(data []byte) bool { return bytes.Equal(data, zeros[:len(data)]) }

func ordered(a, b *batch.Header) bool {
	return b.BaseOffset > a.LastOffset && b.LeaderEpoch >= a.LeaderEpoch
}

func consecutive(a, b *batch.Header) bool {
	before, after := closingMark(a), openingMark(b)
	return b.BaseOffset == a.LastOffset+1 && !before.contradicts(after)
}

// tied reports whether the batch that ends at pos is surely in one file with the
// next. If it ends on a later page than it began, the bytes there must be its own:
// several, and unlike those that end its neighbours, at the other positions.
func (c *carver) tied(h *batch.Header, pos int64, others ...int64) bool {
	own := pos % page
	if room(pos) < scan.Unchecked {
		return false
	} else if h.Size <= own {
		return true
	} else if own < ownBytes || h.Attributes.Has(batch.Control) { // one marker goes to many partitions
		return false
	}
	tail := c.read(pos-own, pos)
	for _, end := range others {
		if n := min(own, h.Size/2, 256); bytes.Equal(tail[own-n:], c.read(end-n, end)) {
			return false
		}
	}
	return true
}
