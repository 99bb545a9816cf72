package campaign

import (
	"fmt"
	"hash/crc32"
	"strings"
)

const (
	recoveryFile  = "recovery-point-offset-checkpoint"
	highWaterFile = "replication-offset-checkpoint"
	logStartFile  = "log-start-offset-checkpoint"
	cleanerFile   = "cleaner-offset-checkpoint"
	epochFile     = "/leader-epoch-checkpoint"
	topicIDFile   = "/partition.metadata"

	indexInterval = 4096
	openIndexSize = 1200 // segment.index.bytes, to which an active index is padded
)

var indexSuffixes = []string{".index", ".timeindex", ".txnindex"}

type indexEntry struct {
	offset   int64
	position int
}

type timeEntry struct{ time, offset int64 }

func (s *segment) buildIndexes() {
	largest, indexed := timeEntry{time: -1}, 0
	noteTime := func() {
		if n := len(s.times); n == 0 || largest.time > s.times[n-1].time {
			s.times = append(s.times, largest)
		}
	}
	for _, b := range s.batches {
		if b.maxTime > largest.time {
			largest = timeEntry{b.maxTime, b.last}
		}
		if b.position-indexed > indexInterval {
			s.index, indexed = append(s.index, indexEntry{b.last, b.position}), b.position
			noteTime()
		}
	}
	if s.closed {
		noteTime()
	}
}

func (w *world) files() disk {
	d := disk{"meta.properties": []byte("#\n#Wed Jan 15 10:00:00 UTC 2025\nbroker.id=1\nversion=0\ncluster.id=MkU3OEVBNTcwNTJENDM2Qg\n")}
	if w.clean {
		d[cleanMarker] = []byte{}
	}
	var recovery, highWater, cleaner []string
	for _, h := range w.partitions {
		line := func(offset int64) string { return fmt.Sprintf("%s %d %d\n", topic, h.number, offset) }
		recovery, highWater = append(recovery, line(h.recovery)), append(highWater, line(h.highWater))
		if w.cleaned > 0 {
			cleaner = append(cleaner, line(h.segments[w.cleaned].base))
		}
		var epochs []string
		for _, e := range h.epochs {
			epochs = append(epochs, fmt.Sprintf("%d %d\n", e.epoch, e.start))
		}
		d[h.name+epochFile], d[h.name+topicIDFile] = checkpoint(epochs), []byte("version: 0\ntopic_id: "+w.topicID)
		for offset, producers := range h.snapshots {
			d[h.stem(offset)+".snapshot"] = snapshotFile(producers)
		}
		for _, s := range h.segments {
			if d[s.stem+".log"] = s.data; !w.bare {
				s.writeIndexes(d)
			}
		}
	}
	d[recoveryFile], d[highWaterFile], d[cleanerFile], d[logStartFile] = checkpoint(recovery), checkpoint(highWater), checkpoint(cleaner), checkpoint(nil)
	return d
}

func checkpoint(lines []string) []byte {
	return fmt.Appendf(nil, "0\n%d\n%s", len(lines), strings.Join(lines, ""))
}

func (s *segment) writeIndexes(d disk) {
	var index, times, aborts []byte
	for _, e := range s.index {
		index = be.AppendUint32(be.AppendUint32(index, uint32(e.offset-s.base)), uint32(e.position))
	}
	for _, e := range s.times {
		times = be.AppendUint32(be.AppendUint64(times, uint64(e.time)), uint32(e.offset-s.base))
	}
	if !s.closed {
		index, times = append(index, make([]byte, openIndexSize-len(index))...), append(times, make([]byte, openIndexSize-len(times))...)
	}
	d[s.stem+".index"], d[s.stem+".timeindex"] = index, times
	for _, b := range s.batches {
		if b.aborts() {
			aborts = be.AppendUint16(aborts, 0)
			for _, field := range []int64{b.producer, b.txn.first, b.base, b.txn.stable} {
				aborts = be.AppendUint64(aborts, uint64(field))
			}
			d[s.stem+".txnindex"] = aborts
		}
	}
}

func snapshotFile(producers []producer) []byte {
	body := be.AppendUint32(nil, uint32(len(producers)))
	for _, p := range producers {
		coordinator, first := int32(-1), int64(-1)
		if p.coordinated {
			coordinator = 0
		}
		if p.open != nil {
			first = p.open.first
		}
		body = be.AppendUint16(be.AppendUint64(body, uint64(p.id)), uint16(p.epoch))
		body = be.AppendUint64(be.AppendUint32(body, uint32(p.sequence-1)), uint64(p.lastOffset))
		body = be.AppendUint64(be.AppendUint32(body, uint32(p.delta)), uint64(p.time))
		body = be.AppendUint64(be.AppendUint32(body, uint32(coordinator)), uint64(first))
	}
	return append(be.AppendUint32([]byte{0, 1}, crc32.Checksum(body, castagnoli)), body...)
}
