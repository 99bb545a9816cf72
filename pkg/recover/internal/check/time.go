package check

import (
	"fmt"
	"time"

	"logtool/pkg/recover/internal/say"

	"github.com/dustin/go-humanize"
)

// clockSlack is more than clocks and time zones explain.
const clockSlack = 24 * time.Hour

func inFuture(timestamp int64) bool { return timestamp > time.Now().Add(clockSlack).UnixMilli() }

func (p *Diagnosis) checkFuture(i int) {
	s := p.Segments[i]
	if !inFuture(s.MaxTimestamp) {
		return
	}
	var held int64
	for _, later := range p.Segments[i:] {
		held += later.Size
	}
	p.add(FutureTimestamp, Warning, s.Holder, future{s.MaxTimestamp, held})
}

type future struct{ timestamp, held int64 }

func (t future) words(*Diagnosis, *Finding) Words {
	return Words{
		Message: fmt.Sprintf("a record is stamped %s, which holds back time retention for %s (%d bytes)", say.Time(t.timestamp), humanize.IBytes(uint64(t.held)), t.held),
		Fix:     "mend the producer's clock; retention.bytes or kafka-delete-records.sh frees the space",
	}
}

// now is the present as the partition knows it. A broker that has been down for
// a day has not had a transaction open for a day.
func (p *Diagnosis) now() int64 {
	if p.Live {
		return time.Now().UnixMilli()
	}
	newest := int64(-1)
	for _, s := range p.Segments {
		if t := s.newestData; !inFuture(t) {
			newest = max(newest, t)
		}
	}
	return newest
}
