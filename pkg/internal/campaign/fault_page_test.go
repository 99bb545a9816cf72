package campaign

import (
	"fmt"
	"slices"
)

func pages(data []byte) int { return (len(data) + pageSize - 1) / pageSize }

// page is what the disk holds for a page of a file: zeros past its end.
func page(data []byte, n int) []byte {
	p := make([]byte, pageSize)
	copy(p, data[min(n*pageSize, len(data)):])
	return p
}

func (d *damage) anyPage() (*segment, int) {
	s := d.target()
	return s, d.r.IntN(pages(s.data))
}

// overwrite replaces a page, and leaves the file's size as it is.
func (d *damage) overwrite(s *segment, n int, with []byte, source string) string {
	if n >= pages(s.data) {
		return ""
	}
	copy(d.edit(s.stem + ".log")[n*pageSize:], with)
	return fmt.Sprintf("%s.log at %d has %s", s.stem, n*pageSize, source)
}

func (d *damage) misdirect(s *segment, n int, from *segment, m int) string {
	return d.overwrite(s, n, page(from.data, m), fmt.Sprintf("the page of %s.log at %d", from.stem, m*pageSize))
}

func (d *damage) zeroPage() string {
	s, n := d.anyPage()
	return d.overwrite(s, n, page(nil, 0), "a page of zeros")
}

// earlierPage loses the later writes to a page.
func (d *damage) earlierPage() string {
	s := d.target()
	size := pick(d.r, s.batches...).position
	return d.overwrite(s, size/pageSize, page(s.data[:size], size/pageSize), fmt.Sprintf("its page from when the file ended at %d", size))
}

func (d *damage) truncatedPage() string {
	s := d.target()
	if len(s.truncated) == 0 {
		return ""
	}
	tail := s.truncated[0]
	n := between(d.r, tail.position/pageSize, pages(tail.data)-1)
	return d.overwrite(s, n, page(tail.data, n), fmt.Sprintf("its page from before a truncation to %d", tail.position))
}

func (d *damage) deletedPage() string {
	if len(d.victim.deleted) == 0 {
		return ""
	}
	old := d.victim.deleted[d.r.IntN(len(d.victim.deleted))]
	s, n := d.anyPage()
	m := d.r.IntN(pages(old))
	return d.overwrite(s, n, page(old, m), fmt.Sprintf("the page at %d of a deleted segment", m*pageSize))
}

// twoPages are of one file more often than not.
func (d *damage) twoPages() (s *segment, n int, other *segment, m int) {
	s, n = d.anyPage()
	other = pick(d.r, s, d.target())
	return s, n, other, d.r.IntN(pages(other.data))
}

func (d *damage) repeatPage() string { return d.misdirect(d.twoPages()) }

func (d *damage) swapPages() string {
	s, n, other, m := d.twoPages()
	d.misdirect(other, m, s, n)
	return d.misdirect(s, n, other, m) + ", and the reverse"
}

func (d *damage) sibling() *history {
	return pick(d.r, slices.DeleteFunc(slices.Clone(d.partitions), func(h *history) bool { return h == d.victim })...)
}

func (d *damage) twinPage() string {
	s, n := d.anyPage()
	twin := d.sibling().segments[slices.Index(d.victim.segments, s)]
	if n >= pages(twin.data) {
		return ""
	}
	return d.misdirect(s, n, twin, n)
}

func (d *damage) foreignPage() string {
	s, n := d.anyPage()
	from := pick(d.r, d.sibling().segments...)
	return d.misdirect(s, n, from, d.r.IntN(pages(from.data)))
}

// foreignExtent misdirects several pages in a row.
func (d *damage) foreignExtent() string {
	s, n := d.anyPage()
	from := pick(d.r, pick(d.r, d.partitions...).segments...)
	m, count := pick(d.r, n, d.r.IntN(pages(from.data))), between(d.r, 2, 4)
	if m+count > pages(from.data) {
		return ""
	}
	for i := range count {
		d.misdirect(s, n+i, from, m+i)
	}
	return fmt.Sprintf("%s.log at %d has %d pages of %s.log at %d", s.stem, n*pageSize, count, from.stem, m*pageSize)
}
