package campaign

import (
	"bytes"
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// damage is a world after its faults, which strike one partition.
type damage struct {
	*world
	r       *rand.Rand
	victim  *history
	focus   *segment // if set, every fault strikes it
	damaged disk
	homes   map[*segment]string // the stem that each segment's log now has
	kinds   []string
	stories []string
}

// A fault returns what it did, or "" if it found nothing to do it to.
type fault struct {
	kind   string
	weight int
	strike func(*damage) string
}

var faults = []fault{
	{"page-zeroed", 6, (*damage).zeroPage},
	{"page-earlier", 4, (*damage).earlierPage},
	{"page-of-old-epoch", 7, (*damage).truncatedPage},
	{"page-of-deleted", 7, (*damage).deletedPage},
	{"page-repeated", 8, (*damage).repeatPage},
	{"pages-swapped", 6, (*damage).swapPages},
	{"page-foreign-same-place", 8, (*damage).twinPage},
	{"page-foreign", 6, (*damage).foreignPage},
	{"bit-in-log", 4, (*damage).flipAnywhere},
	{"bit-in-header", 10, (*damage).flipHeader},
	{"bit-in-sidecar", 6, (*damage).flipSidecar},
	{"cut", 5, (*damage).cutAnywhere},
	{"cut-at-batch", 5, (*damage).cutAtBatch},
	{"file-emptied", 3, (*damage).emptyLog},
	{"file-lost", 8, (*damage).loseSegment},
	{"file-renamed", 5, (*damage).renameSegment},
	{"files-swapped", 4, (*damage).swapSegments},
	{"partition-lost", 1, (*damage).losePartition},
}

func soundWorld(seed uint64) *damage {
	r := random(seed % variant)
	return undamaged(newWorld(r), r)
}

func random(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0x6c6f67746f6f6c)) }

func undamaged(w *world, r *rand.Rand) *damage {
	d := &damage{world: w, r: r, victim: pick(r, w.partitions...), damaged: maps.Clone(w.sound), homes: map[*segment]string{}}
	for _, s := range d.victim.segments {
		d.homes[s] = s.stem
	}
	return d
}

func damagedWorld(seed uint64) *damage {
	d := soundWorld(seed)
	if seed >= variant {
		return crowded(d.world, seed)
	}
	return d.struck(faults, pick(d.r, 1, 1, 2))
}

// struck applies so many of some faults.
func (d *damage) struck(faults []fault, count int) *damage {
	var urn []int
	for i, f := range faults {
		urn = append(urn, slices.Repeat([]int{i}, f.weight)...)
	}
	for !d.strike(faults, urn, count) {
		d.reset()
	}
	return d
}

func (d *damage) reset() {
	d.damaged, d.kinds, d.stories = maps.Clone(d.sound), nil, nil
	for s := range d.homes {
		d.homes[s] = s.stem
	}
}

// strike draws faults, and reports whether each changed something. They strike
// in the table's order, so that files move only after their bytes have changed.
func (d *damage) strike(faults []fault, urn []int, count int) bool {
	drawn := []int{pick(d.r, urn...), pick(d.r, urn...)}[:count]
	slices.Sort(drawn)
	for _, i := range drawn {
		before := maps.Clone(d.damaged)
		if len(before.logs(d.victim.name)) == 0 {
			return false
		}
		story := faults[i].strike(d)
		if story == "" || len(before.differences(d.damaged)) == 0 {
			return false
		}
		d.kinds, d.stories = append(d.kinds, faults[i].kind), append(d.stories, story)
	}
	return true
}

// target picks a segment that still has bytes, the active one a little more often.
func (d *damage) target() *segment {
	if d.focus != nil && len(d.log(d.focus)) > 0 {
		return d.focus
	}
	return pick(d.r, slices.DeleteFunc(append(slices.Clone(d.victim.segments), d.victim.active()), func(s *segment) bool { return len(d.log(s)) == 0 })...)
}

// log is what has become of a segment's file.
func (d *damage) log(s *segment) []byte { return d.damaged[d.homes[s]+".log"] }

// edit returns a file's bytes for changing.
func (d *damage) edit(name string) []byte {
	d.damaged[name] = slices.Clone(d.damaged[name])
	return d.damaged[name]
}

func (d *damage) untouched(b *written) bool {
	log := d.log(b.segment)
	return b.end() <= len(log) && bytes.Equal(log[b.position:b.end()], b.raw)
}

// intact reports whether a file is there as it was written.
func (d *damage) intact(name string) bool {
	return d.damaged.has(name) && bytes.Equal(d.damaged[name], d.sound[name])
}

// indexed reports whether an index of a segment is intact, where it was or beside its log.
func (d *damage) indexed(s *segment, suffix string) bool {
	was := d.sound[s.stem+suffix]
	return len(was) > 0 && (d.intact(s.stem+suffix) || bytes.Equal(d.damaged[d.homes[s]+suffix], was))
}

// own finds the victim's batch that b is, whatever its leader epoch; nil if none.
func (d *damage) own(b stored) *written {
	if w := d.victim.holding(b.base); w != nil && w.sameAs(b) {
		return w
	}
	return nil
}

func (h *history) holding(offset int64) *written {
	i, _ := slices.BinarySearchFunc(h.batches, offset, func(b *written, offset int64) int { return cmp.Compare(b.last, offset) })
	if i < len(h.batches) && h.batches[i].holds(offset) {
		return h.batches[i]
	}
	return nil
}

func (d *damage) String() string {
	return strings.ReplaceAll(strings.Join(d.stories, "; "), "/00000000000000", "/…") + " [" + d.shape.String() + "]"
}
