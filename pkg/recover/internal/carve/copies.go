package carve

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

func byFirstBatch(runs []*run) map[identity][]*run {
	index := map[identity][]*run{}
	for _, r := range runs {
		index[identify(&r.first)] = append(index[identify(&r.first)], r)
	}
	return index
}

// shared is how many of a run's first bytes a log has from f's batch on. It is 0 if
// they part before either ends, or share only markers, which many partitions get.
func (c *carver) shared(r *run, f *scan.Frames) (n int64) {
	defer f.Close()
	data := false
	for own := range c.batches(r, 0) {
		if !f.Next() {
			break
		} else if own.Header != f.Header {
			return 0
		}
		n, data = n+f.Header.Size, data || !f.Header.Attributes.Has(batch.Control)
	}
	if c.fail(f.ReadErr()); !data {
		return 0
	}
	return n
}

// dropCopies takes from the start of each run what another has too.
func (c *carver) dropCopies() {
	slices.SortStableFunc(c.runs, func(a, b *run) int { return cmp.Compare(b.size, a.size) })
	for suspects := c.runs; len(suspects) > 0 && len(c.runs) > 1; {
		index := byFirstBatch(suspects)
		suspects = nil
		for _, holder := range c.runs {
			for f := range c.batches(holder, 0) {
				for _, r := range index[identify(&f.Header)] {
					if r != holder && r.first == f.Header && c.trim(r, c.shared(r, scan.NewFrames(holder, c.Path, f.Position, holder.size))) {
						suspects = append(suspects, r)
					}
				}
			}
		}
		c.runs = slices.DeleteFunc(c.runs, func(r *run) bool { return r.size == 0 })
	}
}

// trim drops a run's first bytes, and reports whether it has a new start.
func (c *carver) trim(r *run, n int64) bool {
	if n == 0 {
		return false
	}
	old := *r
	*r = run{image: c.Image, trimmed: true}
	r.take(&old, n, old.size)
	c.Duplicate += n
	for f := range c.batches(r, 0) {
		if r.note(&f.Header); f.Position == 0 {
			r.first = f.Header
		}
	}
	return r.size > 0
}

// markLive notes what the live files hold. Those runs stay, as rivals for a link.
func (c *carver) markLive() {
	index := byFirstBatch(c.runs)
	for _, p := range c.Except {
		entries, err := p.Source.ReadDir(p.Dir)
		c.fail(err)
		for _, e := range entries {
			if strings.HasSuffix(e.Name, layout.Log) || layout.IsKRaftSnapshot(e.Name) {
				c.fail(c.markFile(index, p, filepath.Join(p.Dir, e.Name)))
			}
		}
	}
}

func (c *carver) markFile(index map[identity][]*run, p layout.Partition, path string) error {
	file, size, err := p.Source.Open(path)
	if source.Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	log := source.Cancellable(c.ctx, file)
	f := scan.NewFrames(log, path, 0, size)
	defer f.Close()
	for c.err == nil && f.Next() {
		for _, r := range index[identify(&f.Header)] {
			if n := c.shared(r, scan.NewFrames(log, path, f.Position, size)); n > r.live {
				r.live, r.home = n, p.Partition
			}
		}
	}
	return f.ReadErr()
}
