package crashtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/partition"
	"logtool/pkg/segment/batch"
)

// writing is a subject: appends through package partition up to a given offset,
// with a sync now and then.
type writing struct {
	dir         string
	config      partition.Config
	first, end  int64
	batches     map[int64][]byte // by first offset
	after       tree
	starts      [2]start
	retainsFrom int64 // the log start that retention leaves
}

const (
	perBatch  = 40 // records, so that a batch is most of a block
	perSync   = 3  // batches
	newEpoch  = 5
	segmentOf = 18 << 10
)

func newWriting(t *testing.T, disk *memfs.FS, dir string, first int64, config partition.Config) *writing {
	config.SegmentBytes, config.IndexIntervalBytes = segmentOf, 2048
	w := &writing{dir: dir, config: config, first: first, end: first + 13*perBatch, batches: map[int64][]byte{}}
	for offset := first; offset < w.end; offset += perBatch {
		b := batch.New(offset, batch.None, fixture.Records(offset, perBatch)...)
		if b.LeaderEpoch = newEpoch; offset >= first+7*perBatch {
			b.LeaderEpoch++
		}
		w.batches[offset] = fixture.Encode(t, b)
	}
	done := disk.Clone()
	fixture.Must(t, w.run(done, new(int64)))
	fixture.Must(t, owned(done))
	w.after = kafkaFiles(done)
	w.starts, w.retainsFrom = [2]start{startBroker(kafkaFiles(disk)), startBroker(w.after)}, segmentsOf(w.after, dir)[0].base
	if rolled := len(segmentsOf(w.after, dir)) > 1; !rolled || (config.RetentionBytes > 0) != (w.retainsFrom > 0) {
		t.Fatalf("rolled: %v; the log starts at %d", rolled, w.retainsFrom)
	}
	return w
}

func (w *writing) run(disk *memfs.FS, promised *int64) error {
	err := w.openAndWrite(disk, promised)
	if err == nil && w.config.RetentionBytes > 0 { // it acts on opening too, so that is how every run ends
		err = w.openAndWrite(disk, promised)
	}
	return err
}

func (w *writing) openAndWrite(disk *memfs.FS, promised *int64) (err error) {
	on(disk, func() {
		var p *partition.Partition
		if p, err = partition.Open(abs(w.dir), w.config); err != nil {
			return
		}
		err = w.write(p, promised)
		end := p.HighWaterMark()
		if stopErr := p.Shutdown(context.Background()); stopErr != nil {
			err = errors.Join(err, stopErr)
		} else {
			*promised = end
		}
	})
	return err
}

func (w *writing) write(p *partition.Partition, promised *int64) error {
	ctx, offset := context.Background(), p.HighWaterMark()
	if offset < *promised || offset != w.end && w.batches[offset] == nil {
		return fmt.Errorf("the log ends at offset %d, which is inside a batch or below the %d that were synced", offset, *promised)
	}
	for offset < w.end {
		if _, _, err := p.AppendRaw(ctx, bytes.Clone(w.batches[offset]), true); err != nil {
			return err
		}
		if offset += perBatch; (offset-w.first)/perBatch%perSync == 0 {
			if err := p.Sync(ctx); err != nil {
				return err
			}
			*promised = offset
		}
	}
	return nil
}

func (w *writing) crashed(disk *memfs.FS, promised int64) error {
	files := kafkaFiles(disk)
	now := startBroker(files)
	for offset := w.retainsFrom; offset < promised; offset++ {
		if !now.kept[record{w.dir, offset}] {
			return fmt.Errorf("a broker would not have offset %d, though all below %d were synced", offset, promised)
		}
	}
	return now.noWorse(w.starts[0], w.starts[1], w.config.RetentionBytes > 0)
}

// finished leaves out the indexes, which may have other entries, and has verify judge them.
func (w *writing) finished(disk *memfs.FS) error {
	derived := []string{marker, layout.Index, layout.TimeIndex}
	files := kafkaFiles(disk)
	if err := files.without(derived...).equal(w.after.without(derived...)); err != nil {
		return fmt.Errorf("unlike an uninterrupted run: %w", err)
	}
	if r := logtool(disk, "verify --strict "+w.dir+asJSON, ""); r.code != 0 {
		return fmt.Errorf("verify: %v", r)
	}
	return startBroker(files).noWorse(w.starts[0], w.starts[1], w.config.RetentionBytes > 0)
}

// writings runs a test on each kind of writing.
func writings(t *testing.T, test func(*testing.T, *writing, *memfs.FS)) {
	for _, c := range []struct {
		name   string
		dir    string
		first  int64
		config partition.Config
		edits  []func(builder)
	}{
		{"new directory", events, 0, partition.Config{}, nil},
		{"log directory", orders, 300, partition.Config{}, nil},
		{"torn tail, unclean", orders, 300, partition.Config{}, edits(tear, unclean)},
		{"retention", orders, 300, partition.Config{RetentionBytes: segmentOf}, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			disk := build(t, c.edits...)
			test(t, newWriting(t, disk, c.dir, c.first, c.config), disk)
		})
	}
}

func TestCrashWriter(t *testing.T) {
	var total counts
	writings(t, func(t *testing.T, w *writing, disk *memfs.FS) { crashEverywhere(t, &total, w, disk) })
	t.Log(total)
}

// A repair after a kill must not count on log bytes that the power cut then takes.
func TestRepairAfterKilledWriter(t *testing.T) {
	disk := build(t)
	w := newWriting(t, disk, orders, 300, partition.Config{})
	moments, err := newExplorer(w).record(disk, 0, true)
	fixture.Must(t, err)
	tried := 0
	for _, m := range moments {
		if !strings.Contains(m.name, " sync ") || path.Ext(m.name) != layout.Log {
			continue
		}
		tried++
		if r := logtool(m.disk, recoverOrders+" --rebuild-indexes"+asJSON, ""); r.code != 0 {
			t.Fatalf("kill %s: %v", m.name, r)
		}
		if r := logtool(m.disk.PowerCut(none), "verify "+orders+asJSON, ""); r.code != 0 {
			t.Errorf("kill %s; recover; power cut: %v", m.name, r)
		}
	}
	if tried == 0 {
		t.Fatal("the writer synced no log")
	}
}
