package segfile

import (
	"cmp"
	"math"
	"slices"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/chain"
	"logtool/pkg/segment/scan"
)

const (
	// Pages of whole batches are held against the evidence in so much of a file.
	alignedReach = 4 << 20
	// Where a file cannot be surveyed whole, a stretch is: until calm bytes have
	// followed on again, or at most stretchBytes.
	calm, stretchBytes = 256 << 10, 4 << 20
)

// Reader yields the batches that are the log, and the ranges that are not, in
// order. It reads a little ahead, and at the first thing amiss has the whole
// file resolved. Close it.
type Reader struct {
	file    *File
	opts    scan.Options
	scanner *scan.Scanner
	item    *held
	err     error

	queue     []held
	ripe      int              // so many of the queue are settled
	next      int64            // the offset that would follow on
	given     int64            // and the one after the last batch given out
	epoch     int32            // of the last batch read
	afterGap  bool             // the last batch did not
	gaps      int              // so many did not
	sequences *chain.Sequences // once there has been a gap
	snapshots *chain.Snapshots // the same
	last      batch.Header     // of the last batch read, if it has a producer
	aligned   int64            // the last batch that starts where a page does
	ended     bool

	resolved *chain.Chain
	damage   []scan.Item // of resolved, still to come
	position int64       // of the next item

	survey  *scan.Survey // of a skim
	amiss   bool
	limited bool // to scan.MaxRanges
	ranges  int
	lent    held
	slots   []held
}

// held is an item that has been read and not yet given out.
type held struct {
	scan.Item
	data []byte // if it may not be there to read again
}

// Scan reads the segment from opts.Start.
func (f *File) Scan(opts scan.Options) *Reader {
	r := &Reader{file: f, opts: opts, scanner: f.scanner(opts), next: max(f.Base, opts.Expect, 0), position: opts.Start, epoch: -1}
	r.given, r.last.ProducerID = r.next, -1
	if c := f.verdict.of(f); c != nil {
		r.replay(c)
	}
	return r
}

// Skim is Scan for a caller that can start again. It reads nothing ahead, and
// what it gives counts only if Stands says so afterwards. A second skim stands.
// It fails past scan.MaxRanges, so that the caller can keep them all.
func (f *File) Skim(opts scan.Options) *Reader {
	r := f.Scan(opts)
	if r.limited = true; r.resolved == nil && !f.stream() {
		r.survey = new(scan.Survey)
	}
	return r
}

// Stands reports whether all that a skim gave as the log's is the log's.
func (r *Reader) Stands() (bool, error) {
	if r.survey == nil || r.Err() != nil || !r.amiss && r.endFits() {
		return true, r.Err()
	}
	if r.catchUp(); r.err != nil {
		return true, r.err
	}
	c, err := r.file.judge(r.survey)
	return err != nil || !c.Rejects, err
}

// Next moves to the next item. It returns false at the end or at an error.
func (r *Reader) Next() bool {
	for r.err == nil {
		switch {
		case r.survey != nil:
			return r.skim()
		case r.resolved != nil:
			return r.nextResolved()
		case r.ripe > 0:
			r.item, r.queue, r.ripe = &r.queue[0], r.queue[1:], r.ripe-1
			if r.position = r.item.End(); r.item.Kind != scan.Intact {
				r.count(r.ranges + 1)
			} else {
				r.given = r.item.LastOffset + 1
			}
			return r.err == nil
		case r.ended:
			return false
		}
		r.readAhead()
	}
	return false
}

func (r *Reader) skim() bool {
	if !r.scanner.Next() {
		return false
	}
	it := r.scanner.Item()
	follows := r.follows(it)
	if follows && !r.afterGap && r.survey.Defer(it) {
		return true
	}
	r.amiss = r.amiss || !follows
	if r.catchUp(); r.err != nil {
		return false
	}
	r.survey.Add(it)
	r.count(r.survey.Ranges)
	return r.err == nil
}

// Alike moves a skim on past any batches that are only more of its current one, as
// scan.Survey.DeferAlike has it, and lends them until the next call. Their offsets fit an
// index, and the last is then the current item.
func (r *Reader) Alike() []scan.Brief {
	if r.survey == nil || r.gaps > 0 || r.err != nil {
		return nil
	}
	f := r.file
	ceiling := cmp.Or(f.Ceiling, math.MaxInt64)
	if f.overflows(ceiling - 1) {
		ceiling = f.Base + math.MaxInt32 + 1
	}
	run := r.survey.DeferAlike(r.scanner, ceiling)
	if n := len(run); n > 0 {
		r.next, r.last = run[n-1].LastOffset+1, batch.Header{}
	}
	return run
}

// catchUp reads again the last of the batches that the survey has put off.
func (r *Reader) catchUp() {
	if from, to := r.survey.Deferred(); from < to {
		s := r.file.scanner(scan.Options{Start: from, Deep: r.opts.Deep})
		defer s.Close()
		for s.NextWhole() && s.Item().Position < to {
			r.survey.Add(s.Item())
		}
		r.err = s.Err()
	}
}

func (r *Reader) count(ranges int) {
	if r.ranges = ranges; r.limited && ranges > scan.MaxRanges {
		r.err = tooManyRanges(r.file.Path, r.Item().Position)
	}
}

// readAhead adds an item to the queue, and lets go of those that it settles.
func (r *Reader) readAhead() {
	// A whole file may be another's. That must not show only at its end.
	if f := r.file; r.position == 0 && len(r.queue) == 0 && f.Size > chain.Horizon && f.Offsets.Clean() && f.Offsets.Entries > 0 && !f.Growing && !f.vouched(f.Offsets.Entries-1) {
		r.resolve(nil)
		return
	}
	r.scanner.Hold(r.position)
	if !r.scanner.NextWhole() {
		switch r.err = r.scanner.Err(); {
		case r.err != nil:
		case r.scanner.Done() && r.endFits():
			r.ripe, r.ended = len(r.queue), true
		default:
			r.resolve(nil)
		}
		return
	}
	it := r.scanner.Item()
	if !r.follows(it) {
		r.resolve(it)
		return
	}
	if r.push(it); r.position == 0 && it.End() <= scan.Extent && !r.file.stream() {
		return
	}
	// A batch after a gap waits for the next one, however large it is.
	for n := len(r.queue); r.ripe < n && it.End()-r.queue[r.ripe].Position >= chain.Horizon && (r.ripe < n-1 || !r.afterGap); {
		r.ripe++
	}
}

func (r *Reader) push(it *scan.Item) *held {
	if len(r.queue) == cap(r.queue) {
		if len(r.slots) < 2*len(r.queue)+8 {
			r.slots = make([]held, 4*len(r.queue)+8)
		}
		r.queue = r.slots[:copy(r.slots, r.queue)]
	}
	r.queue = append(r.queue, held{Item: *it})
	return &r.queue[len(r.queue)-1]
}

// resolve is called where the log stops following on: at it, or at damage or the end.
func (r *Reader) resolve(it *scan.Item) {
	if it == nil && r.file.Growing && r.scanner.Next() {
		if it = r.scanner.Item(); r.scanner.Done() && !it.Kind.Whole() && !r.afterGap { // it is being written
			r.push(it)
			r.ripe, r.ended = len(r.queue), true
			return
		}
	}
	c, err := r.file.resolve(r.opts.Workers)
	if r.err = err; c != nil {
		r.replay(c)
	} else if err == nil {
		r.resolveStretch(it)
	}
}

func (r *Reader) replay(c *chain.Chain) {
	at, _ := slices.BinarySearchFunc(c.Damage, r.position, func(d scan.Item, position int64) int { return cmp.Compare(d.End()-1, position) })
	r.Close()
	r.opts.Start = r.position
	r.resolved, r.damage, r.scanner = c, c.Damage[at:], r.file.scanner(r.opts)
}

func (r *Reader) nextResolved() bool {
	if len(r.damage) > 0 && r.damage[0].Position <= r.position {
		r.lent.Item, r.damage = r.damage[0], r.damage[1:]
		r.item, r.position = &r.lent, r.lent.End()
		r.scanner.SkipTo(r.position)
		return true
	}
	if r.item = nil; !r.scanner.Next() {
		return false
	}
	r.position = r.scanner.Item().End()
	return true
}

// Item is what Next found. It is lent until the next call.
func (r *Reader) Item() *scan.Item {
	if r.item == nil {
		return r.scanner.Item()
	}
	return &r.item.Item
}

// Bytes reads the current batch, or what there is of a damaged one, and lends it
// until the next call. It refuses one past the limit on decoding.
func (r *Reader) Bytes() ([]byte, error) { return r.Load(r.Item()) }

// Load is Bytes for an item that Next found a little earlier.
func (r *Reader) Load(it *scan.Item) ([]byte, error) {
	if r.item != nil && r.item.data != nil && r.item.Position == it.Position {
		return r.item.data, nil
	}
	return r.scanner.Load(it.Position, min(it.Length, it.Size))
}

// Done reports whether the current item is known to be the last.
func (r *Reader) Done() bool { return r.scanner.Done() && (r.resolved != nil || len(r.queue) == 0) }

// Err is the failure to read, or the limit, that ended the reading.
func (r *Reader) Err() error { return cmp.Or(r.err, r.scanner.Err()) }

// Close releases the buffers. It does not close the file.
func (r *Reader) Close() { r.scanner.Close() }
