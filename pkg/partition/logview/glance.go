package logview

import (
	"math"
	"path/filepath"
	"sync"
	"sync/atomic"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/segfile"
)

// OpenForTime is Open for a caller that goes on to AtOrAfter by the indexes. Thousands of
// files take long to list, so another core begins on their time indexes meanwhile.
func OpenForTime(p layout.Partition, logDir *evidence.LogDir) (*Log, error) {
	g := newGlance(p.Source, p.Dir)
	defer g.end()
	return open(&Log{Partition: p, logDir: logDir, glance: g})
}

// glance reads the last entries of time indexes, in the order in which a directory
// gives their names, for as long as its first listing takes.
type glance struct {
	tree  source.Tree
	dir   string
	parts chan []source.Entry
	told  int
	over  atomic.Bool
	work  sync.WaitGroup
	last  map[int64]index.TimeEntry // by base offset; to be read after end
}

func newGlance(tree source.Tree, dir string) *glance {
	return &glance{tree: tree, dir: dir, parts: make(chan []source.Entry, 64), last: map[int64]index.TimeEntry{}}
}

func (g *glance) tell(part []source.Entry) {
	if g.told++; g.told == 2 { // a directory that comes in one part is small
		g.work.Go(g.read)
	}
	select {
	case g.parts <- part:
	default:
	}
}

func (g *glance) read() {
	newest := int64(0)
	for part := range g.parts {
		for _, e := range part {
			if g.over.Load() {
				return
			}
			// An index is final only if a later segment was there before it is read.
			switch base, suffix, ok := layout.Parse(e.Name); {
			case !ok || suffix != layout.Log || !e.Type.IsRegular():
			case base < newest:
				if last, ok := segfile.LastIndexed(segfile.Ref{Source: g.tree, Path: filepath.Join(g.dir, e.Name), Base: base, Ceiling: math.MaxInt64}); ok {
					g.last[base] = last
				}
			default:
				newest = base
			}
		}
	}
}

func (g *glance) end() {
	g.over.Store(true)
	close(g.parts)
	g.work.Wait()
}

// largest is segfile.IndexedLargest, by what the glance saw if it can be. It may be nil.
func (g *glance) largest(ref segfile.Ref) (int64, bool) {
	if g != nil {
		if last, seen := g.last[ref.Base]; seen {
			return last.Timestamp, last.Offset < ref.Ceiling
		}
	}
	return segfile.IndexedLargest(ref)
}
