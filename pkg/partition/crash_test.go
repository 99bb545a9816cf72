package partition_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/crc32c"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/partition"
	repair "logtool/pkg/recover"
	"logtool/pkg/segment/batch"
)

// reshaping is a change of a log of 60 offsets, and the records that must outlast it.
type reshaping struct {
	config   partition.Config
	change   func(*partition.Partition) error
	from, to int64
}

var reshapings = map[string]reshaping{
	"truncate":             {change: func(p *partition.Partition) error { return p.TruncateTo(background, 21) }, from: 4, to: 21},
	"truncate below start": {change: func(p *partition.Partition) error { return p.TruncateTo(background, 2) }},
	"delete":               {change: func(p *partition.Partition) error { return p.DeleteBefore(background, 40) }, from: 40, to: 60},
	"delete all":           {change: func(p *partition.Partition) error { return p.DeleteBefore(background, 60) }},
	"compact": {
		config: partition.Config{SegmentBytes: 700, Compaction: &partition.Compaction{DeleteRetention: time.Nanosecond}},
		change: func(p *partition.Partition) error { return errors.Join(p.Compact(background), p.Compact(background)) }, from: 4, to: 60,
	},
}

// writeForReshaping fills a log directory as a broker leaves it.
func writeForReshaping(t *testing.T) (*memfs.FS, string) {
	disk, logDir := simulate(t)
	for _, name := range []string{checkpoint.RecoveryPoint, checkpoint.HighWaterMark} {
		fixture.Must(t, vfs.Replace(filepath.Join(logDir, name), filepath.Join(logDir, "new"), strings.NewReader("0\n0\n"), vfs.Attr{Mode: 0o644}))
	}
	dir := filepath.Join(logDir, "orders-0")
	p := open(t, dir, partition.Config{SegmentBytes: 700})
	for first := int64(0); first < 60; first += 3 {
		batches := []batch.Batch{batch.New(first, batch.None, fixture.Records(first, 3)...)}
		if first%12 == 6 {
			batches = []batch.Batch{fixture.Transactional(7, first, 2), fixture.Marker(7, first+2, batch.ControlType(first/12%2))}
		}
		for i := range batches {
			batches[i].LeaderEpoch = int32(first / 18)
		}
		for i, r := range batches[0].Records {
			if batches[0].Records[i].Key = fmt.Append(nil, r.Offset%5, r.Offset/25); r.Offset%7 == 0 {
				batches[0].Records[i].Value = nil
			}
		}
		_, _, err := p.AppendRaw(background, fixture.Encode(t, batches...), true)
		fixture.Must(t, err)
	}
	fixture.Must(t, errors.Join(p.DeleteBefore(background, 4), p.Shutdown(background)))
	for _, name := range []string{checkpoint.RecoveryPoint, checkpoint.HighWaterMark} {
		fixture.Must(t, vfs.Overwrite(filepath.Join(logDir, name), []byte("0\n1\norders 0 60\n")))
	}
	return disk, dir
}

// run opens the log, changes it and closes it.
func (r reshaping) run(dir string) error {
	p, err := partition.Open(dir, r.config)
	if err != nil {
		return err
	}
	return errors.Join(r.change(p), p.Shutdown(background))
}

// latest is each key's last committed value among the records that must stay.
func (r reshaping) latest(t *testing.T, dir string) map[string]string {
	t.Helper()
	p, values := open(t, dir, partition.Config{}), map[string]string{}
	for record, err := range p.CommittedRecords(background, r.from, r.to) {
		if fixture.Must(t, err); record.Value == nil {
			delete(values, string(record.Key))
		} else {
			values[string(record.Key)] = string(record.Value)
		}
	}
	fixture.Must(t, p.Shutdown(background))
	return values
}

// survives checks a disk on which the change was interrupted: as a view reads it, as
// Open or recover takes it up, and once the change has been made again.
func (r reshaping) survives(t *testing.T, disk *memfs.FS, dir string, want map[string]string, recovers bool) {
	t.Helper()
	disk.Mount()
	viewed := map[string]bool{}
	for record, err := range view(t, dir).Records(background, 0, math.MaxInt64) {
		if fixture.Must(t, err); record.Offset < 4 {
			t.Fatalf("offset %d is back", record.Offset)
		}
		viewed[string(record.Value)] = true
	}
	for _, value := range want {
		if !viewed[value] {
			t.Fatalf("a view lacks %s", value)
		}
	}
	if recovers {
		outcome, err := repair.Recover(background, []string{dir}, repair.Repair{})
		if fixture.Must(t, err); !outcome.OK {
			t.Fatalf("recover: %+v", outcome.Findings)
		}
	}
	for range 2 {
		if got := r.latest(t, dir); !maps.Equal(got, want) {
			t.Fatalf("the values are\n%v, want\n%v", got, want)
		}
		drawsNoAlarm(t, dir)
		fixture.Must(t, r.run(dir))
	}
}

func TestReshapingSurvivesCrashesAndFaults(t *testing.T) {
	every := map[bool]int{false: 5, true: 1}[os.Getenv("LOGTOOL_LONG") != ""]
	for name, r := range reshapings {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 7))
			disk, dir := writeForReshaping(t)
			want, fresh := r.latest(t, dir), disk.Clone()
			var mu sync.Mutex
			var moments []*memfs.FS
			disk.Hook = func(op memfs.Op) error {
				if mu.Lock(); op.Kind.Changes() {
					moments = append(moments, disk.Clone())
				}
				mu.Unlock()
				return nil
			}
			fixture.Must(t, r.run(dir))
			for i := random.IntN(every); i < len(moments) && !t.Failed(); i += every {
				t.Logf("operation %d", i)
				r.survives(t, moments[i].Clone(), dir, want, i%2 == 0)
				r.survives(t, moments[i].PowerCut(func() bool { return random.IntN(2) == 0 }), dir, want, i%2 == 1)

				failing, left := fresh.Clone(), i+1
				failing.Hook = func(op memfs.Op) error {
					mu.Lock()
					defer mu.Unlock()
					if !op.Kind.Changes() {
						return nil
					}
					left--
					return map[int]error{0: syscall.EIO}[left]
				}
				failing.Mount()
				if err := r.run(dir); err != nil && !errors.Is(err, syscall.EIO) {
					t.Fatalf("the failure is told as %v", err)
				}
				r.survives(t, failing.Clone(), dir, want, false)
			}
		})
	}
}

func TestDeletingWorksOnAFullDisk(t *testing.T) {
	disk, dir := writeForReshaping(t)
	p := open(t, dir, partition.Config{})
	freed := false
	disk.Hook = func(op memfs.Op) error {
		if freed = freed || op.Kind == memfs.Remove && filepath.Ext(op.Path) == ".log"; !freed && op.Kind == memfs.Create {
			return syscall.ENOSPC
		}
		return nil
	}
	if err := p.DeleteBefore(background, 40); err != nil || p.StartOffset() != 40 {
		t.Errorf("%v, and the log starts at %d", err, p.StartOffset())
	}
}

// The batches before a gap are all that a crash may leave of a log that was to end in it.
func TestTruncatingInAGapLeavesNothingPastTheEnd(t *testing.T) {
	disk, logDir := simulate(t)
	dir := filepath.Join(logDir, "orders-0")
	p := open(t, dir, partition.Config{})
	later := batch.New(9, batch.None, fixture.Records(9, 2)...)
	later.LeaderEpoch = 1
	_, _, err := p.AppendRaw(background, slices.Concat(fixture.Batch(t, 0, 2), fixture.Encode(t, later)), true)
	fixture.Must(t, errors.Join(err, p.Shutdown(background)))
	snapshot := append(binary.BigEndian.AppendUint32([]byte{0, 1}, crc32c.Update(0, make([]byte, 4))), 0, 0, 0, 0) // of no producers
	for path, data := range map[string][]byte{
		filepath.Join(logDir, checkpoint.RecoveryPoint): []byte("0\n1\norders 0 11\n"),
		filepath.Join(logDir, checkpoint.HighWaterMark): []byte("0\n1\norders 0 11\n"),
		filepath.Join(logDir, checkpoint.Cleaner):       []byte("0\n1\norders 0 11\n"),
		filepath.Join(dir, checkpoint.EpochFile):        []byte("0\n2\n0 0\n1 4\n"),
		layout.Path(dir, 4, layout.Snapshot):            snapshot,
	} {
		fixture.Must(t, vfs.Replace(path, filepath.Join(logDir, "new"), bytes.NewReader(data), vfs.Attr{Mode: 0o644}))
	}
	var moments []*memfs.FS
	disk.Hook = func(op memfs.Op) error {
		if op.Kind.Changes() {
			moments = append(moments, disk.Clone())
		}
		return nil
	}
	r := reshaping{change: func(p *partition.Partition) error { return p.TruncateTo(background, 6) }}
	fixture.Must(t, r.run(dir))
	for i := 0; i < len(moments) && !t.Failed(); i++ {
		t.Logf("operation %d", i)
		for _, left := range []*memfs.FS{moments[i].Clone(), moments[i].PowerCut(func() bool { return false })} {
			left.Mount()
			fixture.Must(t, open(t, dir, partition.Config{}).Shutdown(background))
			drawsNoAlarm(t, dir)
		}
	}
}

func TestOpenLowersOnlyTheCleanersLinePastATornTail(t *testing.T) {
	lines := map[string]int{checkpoint.RecoveryPoint: 4, checkpoint.HighWaterMark: 4, checkpoint.Cleaner: 2}
	_, logDir := simulate(t)
	dir := filepath.Join(logDir, "orders-0")
	log := slices.Concat(fixture.Batch(t, 0, 2), fixture.Batch(t, 2, 2))
	put := func(path string, data []byte) {
		fixture.Must(t, vfs.WriteFile(path, bytes.NewReader(data), vfs.Attr{Mode: 0o644}))
	}
	fixture.Must(t, vfs.MkdirAll(dir))
	put(layout.Path(dir, 0, layout.Log), log[:len(log)-5])
	for name := range lines {
		put(filepath.Join(logDir, name), []byte("0\n2\norders 0 4\norders 1 4\n"))
	}
	p := open(t, dir, partition.Config{})
	for name, want := range lines {
		if got, err := source.ReadFile(vfs.Host, filepath.Join(logDir, name)); string(got) != fmt.Sprintf("0\n2\norders 0 %d\norders 1 4\n", want) {
			t.Errorf("%s has %q, %v", name, got, err)
		}
	}
	fixture.Must(t, p.Shutdown(background))
}
