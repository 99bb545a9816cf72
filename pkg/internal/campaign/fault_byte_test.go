package campaign

import (
	"fmt"
	"maps"
	"path"
	"slices"
)

func (d *damage) flip(name string, position int) string {
	mask := byte(1) << d.r.IntN(8)
	d.edit(name)[position] ^= mask
	return fmt.Sprintf("%s at %d has bit %#02x flipped", name, position, mask)
}

func (d *damage) flipAnywhere() string {
	s := d.target()
	return d.flip(s.stem+".log", d.r.IntN(len(s.data)))
}

// flipHeader favours the fields outside the checksum, and a file's two ends.
func (d *damage) flipHeader() string {
	s := d.target()
	b := pick(d.r, s.batches[0], s.batches[len(s.batches)-1], pick(d.r, s.batches...), pick(d.r, s.batches...))
	at := pick(d.r, 7, 7, d.r.IntN(8), between(d.r, 8, 11), 15, between(d.r, 12, 16), d.r.IntN(headerSize))
	return d.flip(s.stem+".log", b.position+at) + fmt.Sprintf(", byte %d of batch %d", at, b.base)
}

func (d *damage) flipSidecar() string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(d.sound)), func(name string) bool {
		return path.Dir(name) != d.victim.name || isLog(name) || len(d.sound[name]) == 0
	})
	name := pick(d.r, append(names, d.victim.name+epochFile, recoveryFile, highWaterFile, logStartFile, cleanerFile)...)
	size := len(d.sound[name])
	if size == openIndexSize { // mostly padding
		size = 48
	}
	return d.flip(name, d.r.IntN(size))
}

func (d *damage) cut(s *segment, size int) string {
	if size >= len(d.log(s)) {
		return ""
	}
	d.damaged[s.stem+".log"] = d.log(s)[:size]
	return fmt.Sprintf("%s.log is cut from %d bytes to %d", s.stem, len(s.data), size)
}

func (d *damage) cutAnywhere() string {
	s := pick(d.r, d.victim.active(), d.target())
	return d.cut(s, between(d.r, 1, len(s.data)-1))
}

func (d *damage) cutAtBatch() string {
	s := pick(d.r, d.victim.active(), d.target())
	return d.cut(s, pick(d.r, s.batches...).position)
}

func (d *damage) emptyLog() string { return d.cut(d.target(), 0) }
