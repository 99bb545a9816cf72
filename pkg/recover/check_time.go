package recover

import (
	"time"

	"github.com/dustin/go-humanize"
)

// clockSlack is more than clocks and time zones explain.
const clockSlack = 24 * time.Hour

func inFuture(timestamp int64) bool { return timestamp > time.Now().Add(clockSlack).UnixMilli() }

func (p *part) checkFuture(i int) {
	s := p.segments[i]
	if !inFuture(s.scanned.maxTimestamp) {
		return
	}
	var held int64
	for _, later := range p.segments[i:] {
		held += later.content.Size()
	}
	p.add(futureTimestamp, Warning, s.source, "a record is stamped %s, which holds back time retention for %s (%d bytes)",
		time.UnixMilli(s.scanned.maxTimestamp).UTC().Format(time.RFC3339), humanize.IBytes(uint64(held)), held).
		fix("mend the producer's clock; retention.bytes or kafka-delete-records.sh frees the space")
}

// now is the present as the partition knows it. A broker that has been down for
// a day has not had a transaction open for a day.
func (p *part) now() int64 {
	if p.live {
		return time.Now().UnixMilli()
	}
	newest := int64(-1)
	for _, s := range p.segments {
		if t := s.scanned.newestData; !inFuture(t) {
			newest = max(newest, t)
		}
	}
	return newest
}
