package crashtest

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"path"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
)

const (
	logDir  = "data/kafka"
	orders  = logDir + "/orders-0"
	other   = logDir + "/other-0"
	events  = "data/new/events-0"
	replica = "spare/orders-0"
	marker  = logDir + "/" + layout.Marker
	topicID = "AAAAAAAAAAAAAAAAAAAAZA"
)

var (
	fileAttr = vfs.Attr{Mode: 0o640, UID: 1001, GID: 1002}
	dirAttr  = vfs.Attr{Mode: 0o750, UID: 1001, GID: 1003}
)

func file(dir string, base int64, suffix string) string { return dir + "/" + layout.Name(base, suffix) }

// builder makes a broker's log directory, and damages it.
type builder struct {
	*testing.T
	disk *memfs.FS
}

// build is a synced disk with a log directory that a broker left at a clean stop,
// after the edits. orders-0 has segments at 0, 100 and 200, other-0 at 0 and 100.
func build(t *testing.T, edits ...func(builder)) *memfs.FS {
	b := builder{t, memfs.New(root)}
	on(b.disk, func() {
		for _, dir := range []string{"data", "spare"} {
			fixture.Must(t, b.disk.Mkdir(abs(dir)))
			fixture.Must(t, b.disk.SetAttr(abs(dir), dirAttr))
		}
		b.partition(orders, 3)
		b.partition(other, 2)
		b.write(logDir+"/"+layout.MetaProperties, "version=0\nbroker.id=1\n")
		b.write(logDir+"/"+checkpoint.RecoveryPoint, "0\n2\norders 0 300\nother 0 200\n")
		b.write(logDir+"/"+checkpoint.HighWaterMark, "0\n2\norders 0 300\nother 0 200\n")
		b.write(logDir+"/"+checkpoint.LogStart, "0\n1\norders 0 0\n")
		b.write(marker, "")
		for _, edit := range edits {
			edit(b)
		}
	})
	return b.disk.PowerCut(all)
}

// partition writes segments of 100 offsets and three blocks, each under its own
// leader epoch and with an aborted transaction.
func (b builder) partition(dir string, segments int64) {
	fixture.Must(b, vfs.MkdirAll(abs(dir)))
	b.write(dir+"/"+checkpoint.TopicIDFile, string(checkpoint.FormatTopicID(topicID)))
	var epochs []checkpoint.Epoch
	for n := range segments {
		base := n * 100
		epochs = append(epochs, checkpoint.Epoch{Epoch: int32(n), StartOffset: base})
		s, err := segment.Create(abs(dir), base)
		fixture.Must(b, err)
		for _, next := range segmentBatches(n) {
			_, err := s.Append(next, 2048)
			fixture.Must(b, err)
		}
		fixture.Must(b, s.Close())
		noProducers := make([]byte, 4)
		b.write(file(dir, base+100, layout.Snapshot), string(append(binary.BigEndian.AppendUint32([]byte{0, 1}, crc32.Checksum(noProducers, crc32.MakeTable(crc32.Castagnoli))), noProducers...)))
	}
	b.write(dir+"/"+checkpoint.EpochFile, string(checkpoint.FormatEpochs(epochs)))
	b.remove(path.Join(dir, layout.StateDir))
}

// segmentBatches is what the builder writes to a partition's nth segment.
func segmentBatches(n int64) []batch.Batch {
	base := n * 100
	batches := []batch.Batch{fixture.Transactional(7+n, base, 9), fixture.Marker(7+n, base+9, batch.Abort)}
	for first := base + 10; first < base+100; first += 10 {
		batches = append(batches, batch.New(first, batch.None, fixture.Records(first, 10)...))
	}
	for i := range batches {
		batches[i].LeaderEpoch = int32(n)
	}
	return batches
}

func (b builder) read(path string) string { return string(b.disk.Tree()[path].Data) }

func (b builder) write(path, data string) {
	fixture.Must(b, vfs.WriteFile(abs(path), bytes.NewReader([]byte(data)), fileAttr))
}

func (b builder) remove(paths ...string) {
	for _, path := range paths {
		fixture.Must(b, vfs.Remove(abs(path)))
	}
}

// flip flips a bit in the records of a segment's sixth batch.
func flip(dir string, base int64) func(builder) { return flipBatch(dir, base, 5) }

func flipBatch(dir string, base int64, n int) func(builder) {
	return func(b builder) {
		path := file(dir, base, layout.Log)
		data := []byte(b.read(path))
		data[fixture.Split(b, data)[n].Position+70] ^= 4
		b.write(path, string(data))
	}
}

func tear(b builder) {
	path := file(orders, 200, layout.Log)
	b.write(path, b.read(path)+string(fixture.Batch(b, 300, 10)[:400]))
}

// unclean is the directory after a broker died: no marker, and recovery points that lag.
func unclean(b builder) {
	b.remove(marker)
	b.write(logDir+"/"+checkpoint.RecoveryPoint, "0\n2\norders 0 100\nother 0 100\n")
}

func noMarker(b builder) { b.remove(marker) }

func full(b builder) { b.disk.SetFree("data", 0) }

func withReplica(b builder) { b.partition(replica, 3) }

func wrongIndexes(b builder) {
	b.remove(file(orders, 0, layout.Index), file(orders, 100, layout.TxnIndex))
	b.write(file(orders, 100, layout.TimeIndex), b.read(file(orders, 100, layout.TimeIndex))+string(make([]byte, 24)))
	b.write(file(orders, 200, layout.Index), "\x00\x00\x00\x05\x00\x00\x00\x07")
}

// swap is a compaction of the first two segments, stopped before its result took their place.
func swap(b builder) {
	var merged []byte
	for _, base := range []int64{0, 100} {
		for i, kept := range fixture.Split(b, []byte(b.read(file(orders, base, layout.Log)))) {
			if i >= 2 && i%2 == 0 {
				merged = append(merged, kept.Data...)
			}
		}
	}
	b.write(file(orders, 0, layout.Log+layout.Swap), string(merged))
}

// halfSwapped goes on to where the first of the old segments is set aside.
func halfSwapped(b builder) {
	for _, suffix := range append([]string{layout.Log}, layout.Indexes...) {
		fixture.Must(b, b.disk.Rename(abs(file(orders, 0, suffix)), abs(file(orders, 0, suffix+layout.Deleted))))
	}
}

func zeroed(path string) func(builder) {
	return func(b builder) { b.write(path, string(make([]byte, len(b.read(path))))) }
}

func written(path, data string) func(builder) { return func(b builder) { b.write(path, data) } }
