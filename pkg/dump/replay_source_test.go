package dump_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/dump"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/recover"
	"logtool/pkg/segment/batch"
)

// spoilBatch changes one batch of a partition's first segment.
func spoilBatch(t *testing.T, dir string, number int, change func([]byte)) string {
	path := layout.Path(dir, 0, layout.Log)
	log := fixture.Read(t, path)
	b := fixture.Split(t, log)[number]
	change(log[b.Position : b.Position+b.Size])
	fixture.Write(t, path, log)
	return dir
}

func flipLastByte(data []byte) { data[len(data)-1] ^= 0xff }

func TestReplayStopsAtDamage(t *testing.T) {
	for name, change := range map[string]func([]byte){
		"checksum": flipLastByte,
		"last record, under a good checksum": func(data []byte) {
			flipLastByte(data)
			binary.BigEndian.PutUint32(data[17:], crc32.Checksum(data[21:], crc32.MakeTable(crc32.Castagnoli)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			whole, damaged := segmentsOf(t, tens(0, 70)), spoilBatch(t, segmentsOf(t, tens(0, 70)), 4, change)
			s := simulate(t)
			if p := s.succeeds(false, damaged); p.Damaged != 1 || *p.StoppedAt != 50 {
				t.Errorf("%+v", p)
			}
			s.holds(0, 40)
			s.succeeds(true, whole)
			s.holds(0, 70)

			s = simulate(t)
			s.how.SkipDamage = true
			s.succeeds(false, damaged)
			s.how.SkipDamage = false
			s.succeeds(false, damaged)
			s.fails("selects other records", whole) // to go on would skip those that are back
			s.holds(0, 40, 50, 70)
		})
	}
}

func TestReplayTellsOfSegmentsDeletedUnderIt(t *testing.T) {
	s, dir := simulate(t), segmentsOf(t, tens(0, 50), tens(50, 60), tens(60, 70))
	s.how.Progress = func(dump.ReplayedPartition) {
		for _, base := range []int64{0, 50} {
			fixture.Must(t, os.RemoveAll(layout.Path(dir, base, layout.Log)))
		}
	}
	if s.succeeds(false, dir); !strings.Contains(s.warnings, "offsets 50-59 were deleted") {
		t.Error(s.warnings)
	}
	s.holds(0, 50)
}

func TestReplaySendsOnlyWhatIsCommitted(t *testing.T) {
	batches := slices.Concat([]batch.Batch{
		fixture.Transactional(7, 0, 3), fixture.Marker(7, 3, batch.Abort),
		fixture.Transactional(7, 4, 3), fixture.Marker(7, 7, batch.Commit), fixture.Transactional(7, 8, 2),
	}, tens(10, 20))
	s, dir := simulate(t), segmentsOf(t, batches)
	if p := s.succeeds(false, dir); p.Withheld != 12 {
		t.Errorf("%+v", p)
	}
	s.how.Select.To = new(int64(8))
	s.succeeds(true, dir)
	s.holds(4, 7)

	s = simulate(t)
	s.how.ReadUncommitted = true
	s.succeeds(true, dir)
	s.holds(0, 3, 4, 7, 8, 20)

	// Without its marker, the aborted transaction would pass for a part of the next.
	_, err := recover.Recover(t.Context(), []string{dir}, recover.Repair{}) // for the index
	fixture.Must(t, err)
	s = simulate(t)
	s.how.SkipDamage = true
	s.succeeds(false, spoilBatch(t, dir, 1, flipLastByte))
	s.holds(4, 7)
}

func TestReplaySendsOneOfSeveralCopies(t *testing.T) {
	whole, short, late := segmentsOf(t, tens(0, 20), tens(20, 40)), segmentsOf(t, tens(0, 30)), segmentsOf(t, tens(10, 50))
	forked := tens(0, 30)
	forked[2].Records[0].Key = nil
	s := simulate(t)
	s.fails("each lack records", whole, late)
	s.fails("differ at offset 20", whole, segmentsOf(t, forked))
	s.how.DryRun = true
	s.succeeds(false, short, spoilBatch(t, segmentsOf(t, tens(0, 40)), 3, flipLastByte))
	s.how.DryRun = false
	if p := s.succeeds(true, short, spoilBatch(t, segmentsOf(t, tens(0, 40)), 1, flipLastByte), whole, whole+"/."); p.Path != whole {
		t.Errorf("%+v", p)
	}
	s.holds(0, 40)

	s = simulate(t)
	first, second := layout.Path(whole, 0, layout.Log), layout.Path(whole, 20, layout.Log)
	s.stopsEarly(second, first, second)
	s.succeeds(true, second, first)
	fixture.Write(t, second+layout.Deleted, fixture.Read(t, second))
	s.fails("overlap", first, second, second+layout.Deleted)
	s.holds(0, 40)
}

// No healthy log may look damaged to a replay, which must select what a dump does.
func TestReplaySelectsWhatDumpDoes(t *testing.T) {
	s := simulate(t)
	s.how.DryRun, s.how.Topic, s.how.Partition = true, "events", new(int32(0))
	dirs := slices.Concat(fixture.Glob(t, fixture.Root(), "workloads/*/s*-0"), fixture.Glob(t, fixture.Root(), "[ck]*[dn]/[^_]*-0"))
	for _, dir := range dirs {
		for _, o := range []dump.Options{{}, {From: new(int64(30)), Limit: new(int64(25))}, {Tail: new(int64(7))}, {ToTime: new(int64(fixture.Epoch))}} {
			s.how.Select, o.ReadCommitted, o.Format = o, true, dump.Value
			want, err := dump.Write(t.Context(), new(bytes.Buffer), []string{dir}, o)
			fixture.Must(t, err)
			got, err := dump.Replay(t.Context(), []string{dir}, s.how)
			if err != nil || got.Records != want.Rows || got.Partitions[0].Damaged != want.Damaged {
				t.Errorf("%s: got %+v, %v; want %+v", filepath.Base(dir), got, err, want)
			}
		}
	}
	if len(dirs) < 30 {
		t.Errorf("only %d partitions", len(dirs))
	}
}

func TestReplayFiltersOnDecodedText(t *testing.T) {
	records := fixture.Records(0, 4)
	for i := range records {
		records[i].Value = []byte{0, 0, 0, 0, 1, byte(2 * i)}
	}
	records[3].Value[5] = 0x80 // a number that is cut short
	s, dir := simulate(t), segmentsOf(t, []batch.Batch{batch.New(0, batch.None, records...)})
	s.how.Select.Schemas, s.how.Select.Grep = filepath.Join(t.TempDir(), "city.avsc"), regexp.MustCompile("Berlin")
	fixture.Write(t, s.how.Select.Schemas, []byte(`{"type":"enum","name":"City","symbols":["Oslo","Berlin","Lima"]}`))
	if p := s.succeeds(false, dir); !p.Undecoded {
		t.Errorf("%+v", p)
	}
	s.holds(1, 2)
}
