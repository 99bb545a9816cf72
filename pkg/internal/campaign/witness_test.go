package campaign

import "slices"

// unwitnessed finds the batches that are gone, and of which nothing on the disk tells.
func (d *damage) unwitnessed() map[*written]bool {
	silent, end, oldest := map[*written]bool{}, d.provenEnd(), true
	for _, s := range d.victim.segments {
		size, indexedEnd := len(d.log(s)), d.indexedEnd(s)
		oldest = oldest && size == 0 && !d.named(s) && d.damaged.has(d.victim.name+topicIDFile)
		torn := slices.ContainsFunc(s.batches, func(b *written) bool { return b.position < size && size < b.end() })
		for _, b := range s.batches {
			switch {
			case b.position < size || b.base < indexedEnd: // some bytes in its place, or an index entry
			case b.base >= end, oldest, d.likeOldSalvage(s) || !torn && d.cutLikeOldSalvage(s), d.mayBeCleaned(s) && !torn && d.damaged.has(d.victim.name+topicIDFile):
				silent[b] = true // as if never flushed, expired, compacted away, or salvaged
			}
		}
	}
	return silent
}

// likeOldSalvage reports whether a segment has gone without a trace, and was so
// small that the first release's salvage, which kept no ledger, leaves such a gap.
func (d *damage) likeOldSalvage(s *segment) bool {
	all := d.victim.segments
	i := slices.Index(all, s)
	if i == 0 || i == len(all)-1 || d.named(s) || len(d.log(s)) > 0 || d.damaged.has(s.stem+".snapshot") || !d.damaged.has(all[i-1].stem+".index") {
		return false
	}
	span := s.base - all[i-1].base
	if i+2 < len(all) && d.named(all[i+2]) {
		span = min(span, all[i+2].base-all[i+1].base)
	}
	return 2*(all[i+1].base-s.base) < span
}

// cutLikeOldSalvage reports whether a rolled segment has lost only batches that no index
// names. It is then byte for byte what that salvage leaves.
func (d *damage) cutLikeOldSalvage(s *segment) bool {
	size := len(d.log(s))
	return s != d.victim.active() && size > 0 && d.indexed(s, ".index") && d.indexed(s, ".timeindex") &&
		!slices.ContainsFunc(s.batches, func(b *written) bool { return b.position >= size && b.base < d.indexedEnd(s) })
}

// named reports whether a log or an index still has the segment's name. A
// snapshot does not count: brokers leave those behind.
func (d *damage) named(s *segment) bool {
	return d.damaged.has(s.stem+".log") || slices.ContainsFunc(indexSuffixes, func(suffix string) bool { return d.damaged.has(s.stem + suffix) })
}

// mayBeCleaned reports whether a gap in the segment could be the cleaner's work.
func (d *damage) mayBeCleaned(s *segment) bool {
	return s.cleaned || s != d.victim.active() && !d.intact(cleanerFile)
}

// indexedEnd is the offset after the last that a segment's indexes name.
// Those of an open segment prove nothing: a truncation leaves its entries in the padding.
func (d *damage) indexedEnd(s *segment) (end int64) {
	if n := len(s.index); n > 0 && s.closed && d.indexed(s, ".index") {
		end = s.index[n-1].offset + 1
	}
	if n := len(s.times); n > 0 && s.closed && d.indexed(s, ".timeindex") {
		end = max(end, s.times[n-1].offset+1)
	}
	// One field of one entry of a transaction index may be a flipped bit.
	gone := slices.DeleteFunc(slices.Clone(s.batches), func(b *written) bool { return b.end() <= len(d.log(s)) })
	aborts := slices.DeleteFunc(slices.Clone(gone), func(b *written) bool { return !b.aborts() })
	if n := len(aborts); n > 0 && d.indexed(s, ".txnindex") && (n > 1 || max(aborts[0].txn.first, aborts[0].txn.stable-1) >= gone[0].base) {
		end = max(end, aborts[n-1].last+1)
	}
	return end
}

// provenEnd is the highest offset that an intact file shows the log to have reached.
func (d *damage) provenEnd() (end int64) {
	h := d.victim
	for name, offset := range map[string]int64{highWaterFile: h.highWater, recoveryFile: h.recovery, h.name + epochFile: h.epochs[len(h.epochs)-1].start} {
		if d.intact(name) {
			end = max(end, offset)
		}
	}
	for offset := range d.snapshots() {
		end = max(end, offset)
	}
	for _, s := range h.segments {
		if d.named(s) || len(d.log(s)) > 0 {
			end = max(end, s.base, d.indexedEnd(s))
		}
	}
	return end
}

// snapshots are the intact ones.
func (d *damage) snapshots() map[int64][]producer {
	intact := map[int64][]producer{}
	for offset, producers := range d.victim.snapshots {
		if d.intact(d.victim.stem(offset) + ".snapshot") {
			intact[offset] = producers
		}
	}
	return intact
}
