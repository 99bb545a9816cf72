package crashtest

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
)

// rewinding is a subject: it truncates the last segment to an offset, as a
// follower does, and appends other batches there.
type rewinding struct {
	to       int64
	old, new []byte // the log
	after    tree
}

const rewoundBase = 200

var rewoundLog = file(orders, rewoundBase, layout.Log)

func (r *rewinding) run(disk *memfs.FS, promised *int64) (err error) {
	on(disk, func() {
		var s *segment.Segment
		if s, err = segment.OpenActive(abs(orders), rewoundBase, true); err != nil {
			return
		}
		if err = s.TruncateToRelative(r.to - rewoundBase); err == nil {
			*promised = r.to
		}
		for first := r.to; first < r.to+30 && err == nil; first += 15 {
			b := batch.New(first, batch.None, fixture.Records(first, 15)...)
			b.LeaderEpoch = 2
			if _, err = s.Append(b, 0); err == nil {
				err = s.Flush()
			}
		}
		err = errors.Join(err, s.Close())
	})
	return err
}

// crashed opens a copy, which must then hold a beginning of the old log or the
// new one, with sound indexes.
func (r *rewinding) crashed(disk *memfs.FS, promised int64) (err error) {
	disk = disk.Clone()
	on(disk, func() {
		var s *segment.Segment
		if s, err = segment.OpenActive(abs(orders), rewoundBase, true); err == nil {
			if err = s.Close(); s.LastOffset() < r.to-1 {
				err = fmt.Errorf("it has lost offsets: %v", s)
			}
		}
	})
	if log := disk.Tree()[rewoundLog].Data; err == nil && !bytes.HasPrefix(r.new, log) && (promised > 0 || !bytes.Equal(r.old, log)) {
		err = fmt.Errorf("the log's %d bytes are neither the old ones nor new ones", len(log))
	}
	if err != nil {
		return err
	}
	if v := logtool(disk, "verify "+orders+asJSON, ""); v.code != 0 {
		return fmt.Errorf("verify: %v", v)
	}
	return nil
}

func (r *rewinding) finished(disk *memfs.FS) error {
	return errors.Join(kafkaFiles(disk).without(layout.Index, layout.TimeIndex).equal(r.after), r.crashed(disk, r.to))
}

func rewindings(t *testing.T, test func(*testing.T, *rewinding, *memfs.FS)) {
	for _, to := range []int64{rewoundBase, 250} {
		t.Run(fmt.Sprint("to ", to), func(t *testing.T) {
			disk := build(t, unclean, func(b builder) { // nothing else shows the offsets that go
				b.write(logDir+"/"+checkpoint.HighWaterMark, "0\n1\norders 0 200\n")
				b.remove(file(orders, 300, layout.Snapshot))
			})
			r, done := &rewinding{to: to, old: disk.Tree()[rewoundLog].Data}, disk.Clone()
			fixture.Must(t, r.run(done, new(int64)))
			fixture.Must(t, owned(done))
			r.new, r.after = done.Tree()[rewoundLog].Data, kafkaFiles(done).without(layout.Index, layout.TimeIndex)
			test(t, r, disk)
		})
	}
}

func TestCrashSegmentTruncation(t *testing.T) {
	var total counts
	rewindings(t, func(t *testing.T, r *rewinding, disk *memfs.FS) { crashEverywhere(t, &total, r, disk) })
	t.Log(total)
}
