package campaign

import (
	"fmt"
	"maps"
	"path"
	"strings"
)

// logAndPerhapsIndexes chooses the files of a segment that share a fate.
func (d *damage) logAndPerhapsIndexes() []string {
	if d.bare || d.r.IntN(3) == 0 {
		return []string{".log"}
	}
	return append([]string{".log"}, indexSuffixes...)
}

func (d *damage) loseSegment() string {
	stem, suffixes := d.target().stem, d.logAndPerhapsIndexes()
	if (d.bare || len(suffixes) > 1) && d.r.IntN(2) == 0 {
		suffixes = append(suffixes, ".snapshot")
	}
	for _, suffix := range suffixes {
		delete(d.damaged, stem+suffix)
	}
	return fmt.Sprintf("%s%s is lost", stem, strings.Join(suffixes, ","))
}

func (d *damage) losePartition() string {
	maps.DeleteFunc(d.damaged, func(name string, _ []byte) bool { return path.Dir(name) == d.victim.name })
	return d.victim.name + " is lost"
}

func (d *damage) exchange(a, b string) string {
	suffixes := d.logAndPerhapsIndexes()
	for _, suffix := range suffixes {
		d.damaged.exchange(a+suffix, b+suffix)
	}
	return strings.Join(suffixes, ",")
}

func (d *damage) renameSegment() string {
	s := d.target()
	base := pick(d.r, s.base+int64(between(d.r, -20, 20)), s.base^1<<d.r.IntN(12), d.r.Int64N(2*d.victim.end))
	from, to := d.homes[s], d.victim.stem(base)
	if base < 0 || d.sound.has(to+".log") || d.damaged.has(to+".log") {
		return ""
	}
	d.homes[s] = to
	return fmt.Sprintf("%s%s is renamed to %d", from, d.exchange(from, to), base)
}

func (d *damage) swapSegments() string {
	a, b := d.target(), d.target()
	d.homes[a], d.homes[b] = d.homes[b], d.homes[a]
	return fmt.Sprintf("%s%s is swapped with %s", d.homes[b], d.exchange(d.homes[a], d.homes[b]), d.homes[a])
}
