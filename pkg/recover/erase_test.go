package recover_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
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
	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
)

func erasure(filter dump.Options) recover.Erasure {
	return recover.Erasure{Match: func(topic string) recover.Matcher { return filter.Matcher(topic) }, Yes: true}
}

func erasing(t *testing.T, e recover.Erasure, paths ...string) *recover.Erased {
	t.Helper()
	result, err := recover.Erase(t.Context(), paths, e)
	fixture.Must(t, err)
	return result
}

func dumpedLines(t *testing.T, path string, o dump.Options) []string {
	t.Helper()
	var out strings.Builder
	o.Format = dump.JSON
	_, err := dump.Write(t.Context(), &out, []string{path}, o)
	fixture.Must(t, err)
	return slices.Collect(strings.Lines(out.String()))
}

func drawsNoAlarm(t *testing.T, path string) {
	t.Helper()
	report, err := recover.Verify(t.Context(), []string{path}, recover.Options{Depth: recover.Deep})
	fixture.Must(t, err)
	for _, f := range report.Findings {
		if f.Severity != recover.Note {
			t.Errorf("%+v", f)
		}
	}
}

const secret = "key-42"

// holding lists the files under dir that have the secret.
func holding(t *testing.T, dir string) (names []string) {
	fixture.Must(t, filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() && bytes.Contains(fixture.Read(t, path), []byte(secret)) {
			names = append(names, e.Name())
		}
		return err
	}))
	return names
}

// numbered writes offsets 0 to 99 in batches of ten, and rolls after so many of those.
func numbered(t *testing.T, dir string, perSegment int64, codec batch.Codec) string {
	fixture.Must(t, os.MkdirAll(dir, 0o755))
	for base := int64(0); base < 100; base += 10 * perSegment {
		s, err := segment.Create(dir, base)
		fixture.Must(t, err)
		for first := base; first < min(base+10*perSegment, 100); first += 10 {
			_, err := s.Append(batch.New(first, codec, fixture.Records(first, 10)...), 4096)
			fixture.Must(t, err)
		}
		fixture.Must(t, s.Close())
	}
	fixture.Write(t, filepath.Join(dir, "leader-epoch-checkpoint"), []byte("0\n1\n0 0\n"))
	return dir
}

func TestEraseRemovesWhatDumpSelectsAndNoMore(t *testing.T) {
	place := regexp.MustCompile(`"offset":\d+,`)
	for _, name := range []string{"killed", "legacy", "workloads/stopped.2"} {
		for _, filter := range []dump.Options{{Key: []byte("customer-5")}, {Grep: regexp.MustCompile(`1\d*3`)}, {Grep: regexp.MustCompile(`(?s).`)}} {
			logDir := fixture.Copy(t, name)
			for _, dir := range fixture.Glob(t, logDir, "*-[0-9]") {
				if filepath.Base(dir) == layout.MetadataLog {
					continue
				}
				offsets := func(o dump.Options) (list []string) {
					for _, line := range dumpedLines(t, dir, o) {
						if o.Grep == nil || !strings.Contains(line, `"control"`) {
							list = append(list, place.FindString(line))
						}
					}
					return list
				}
				selected := offsets(filter)
				stays := func(o dump.Options) []string {
					return slices.DeleteFunc(offsets(o), func(offset string) bool { return slices.Contains(selected, offset) })
				}
				want, committed := stays(dump.Options{}), stays(dump.Options{ReadCommitted: true})
				e := erasure(filter)
				if e.Allow = recover.InternalLoss; !erasing(t, e, dir).OK {
					t.Errorf("%s: it is not OK", dir)
				}
				if got := offsets(dump.Options{}); !slices.Equal(got, want) || !slices.Equal(offsets(dump.Options{ReadCommitted: true}), committed) {
					t.Errorf("%s without %v: got %v, want %v", dir, filter.Grep, got, want)
				}
			}
			drawsNoAlarm(t, logDir)
		}
	}
}

func TestEraseGivesReplicasTheSameBytes(t *testing.T) {
	for codec := range batch.Zstd + 1 {
		a, b := numbered(t, filepath.Join(t.TempDir(), "p-0"), 2, codec), numbered(t, filepath.Join(t.TempDir(), "p-0"), 3, codec)
		untouched, err := os.Stat(layout.Path(a, 40, layout.Log))
		fixture.Must(t, err)
		e := recover.Erasure{Offsets: []recover.OffsetRange{{First: 0, Last: 0}, {First: 15, Last: 39}, {First: 90, Last: 99}}, Yes: true}
		logs := map[string][]byte{}
		for _, dir := range []string{a, b} {
			erasing(t, e, dir)
			drawsNoAlarm(t, dir)
			for _, path := range fixture.Glob(t, dir, "*.log") {
				logs[dir] = append(logs[dir], fixture.Read(t, path)...)
			}
		}
		if !bytes.Equal(logs[a], logs[b]) || len(dumpedLines(t, a, dump.Options{})) != 64 || len(fixture.Split(t, logs[a])) != 10 {
			t.Errorf("%v: the replicas differ, or lack more than they should", codec)
		}
		if now, err := os.Stat(layout.Path(a, 40, layout.Log)); err != nil || !os.SameFile(now, untouched) {
			t.Errorf("%v: a segment without a match was rewritten", codec)
		}
		if again := erasing(t, e, a, b); !again.OK || again.Changed {
			t.Errorf("%v: again: %+v", codec, again)
		}
	}
}

func TestEraseFindsTheOtherCopies(t *testing.T) {
	const id = ".0123456789abcdef0123456789abcdef-"
	logDir, spare := t.TempDir(), t.TempDir()
	fixture.Write(t, filepath.Join(logDir, layout.MetaProperties), []byte("version=0\nbroker.id=1\n"))
	dir := numbered(t, filepath.Join(logDir, "p-0"), 2, batch.None)
	log := fixture.Read(t, layout.Path(dir, 40, layout.Log))
	for _, undoDir := range []string{"", spare} {
		_, err := recover.Truncate(t.Context(), dir, recover.Truncation{To: 40, Writing: recover.Writing{UndoDir: undoDir}})
		fixture.Must(t, err)
		fixture.Write(t, layout.Path(dir, 40, layout.Log), log)
	}
	for _, kind := range []string{"stray", "delete", "future"} {
		numbered(t, filepath.Join(logDir, "p-0"+id+kind), 5, batch.Zstd)
	}
	fixture.Write(t, layout.Path(dir, 40, layout.Log+layout.Deleted), log)
	fixture.Write(t, layout.Path(dir, 40, layout.Log+layout.Cleaned), log[:400])
	fixture.Write(t, layout.StatePath(dir, "cut-00000000000000000040.log-at-0.1"), log[100:])

	e := erasure(dump.Options{Key: []byte(secret)})
	e.UndoDir, e.Yes = spare, false
	before := fixture.Tree(t, logDir)
	listed := erasing(t, e, dir)
	fixture.SameTree(t, fixture.Tree(t, logDir), before)
	var kinds []string
	for _, m := range listed.Matches {
		kinds = append(kinds, m.Kind)
	}
	if slices.Sort(kinds); listed.OK || strings.Join(kinds, " ") != "delete future leftover leftover leftover segment stray undo undo" {
		t.Errorf("it lists %v", kinds)
	}
	e.Yes = true
	done := erasing(t, e, dir)
	told, err := json.Marshal([]*recover.Erased{listed, done})
	if left := append(holding(t, logDir), holding(t, spare)...); !done.OK || len(left) > 0 || err != nil || bytes.Contains(told, []byte(secret)) {
		t.Errorf("%v are left after %s", left, told)
	}
	for path, want := range map[string]int{layout.Path(dir, 40, layout.Log+layout.Deleted): 19, filepath.Join(logDir, "p-0"+id+"stray"): 99} {
		if got := len(dumpedLines(t, path, dump.Options{})); got != want {
			t.Errorf("%s has %d records, want %d", path, got, want)
		}
	}
}

func TestEraseSaysWhatItCannotDo(t *testing.T) {
	e := erasure(dump.Options{Key: []byte(secret)})
	garbled := func(codec batch.Codec, base int64) string {
		dir := numbered(t, filepath.Join(t.TempDir(), "p-0"), 2, codec)
		log := fixture.Read(t, layout.Path(dir, base, layout.Log))
		copy(log[batch.HeaderSize:], "garbled!")
		fixture.Write(t, layout.Path(dir, base, layout.Log), log)
		return dir
	}
	t.Run("damage with the secret, until it is mended", func(t *testing.T) {
		dir := garbled(batch.None, 40)
		if r := erasing(t, e, dir); r.OK || r.Changed || len(r.Refusals) != 1 || r.Matches[0].DamagedBytes == 0 {
			t.Errorf("%+v", r)
		}
		_, err := recover.Recover(t.Context(), []string{dir}, recover.Repair{Salvage: true})
		fixture.Must(t, err)
		if r := erasing(t, e, dir); !r.OK || r.Matches[0].Kind != "undo" || holding(t, dir) != nil {
			t.Errorf("%+v", r)
		}
	})
	t.Run("damage that cannot be seen into", func(t *testing.T) {
		dir := garbled(batch.Gzip, 0)
		if r := erasing(t, e, dir); r.OK || !r.Matches[0].Erased || len(r.Unsearched) != 1 {
			t.Errorf("%+v", r)
		}
		if r := erasing(t, recover.Erasure{Offsets: []recover.OffsetRange{{First: 55, Last: 55}}, Yes: true}, dir); !r.OK {
			t.Errorf("another offset: %+v", r)
		}
	})
	t.Run("somebody's copy", func(t *testing.T) {
		dir := numbered(t, filepath.Join(t.TempDir(), "p-0"), 2, batch.None)
		fixture.Write(t, filepath.Join(dir, "notes.txt"), []byte("look at key-42"))
		if r := erasing(t, e, dir); r.OK || len(r.Refusals) != 1 || !slices.Equal(holding(t, dir), []string{"notes.txt"}) {
			t.Errorf("%+v", r)
		}
	})
	t.Run("Kafka's own topics", func(t *testing.T) {
		logDir, all := fixture.Copy(t, "clean"), erasure(dump.Options{Grep: regexp.MustCompile(".")})
		if r := erasing(t, all, filepath.Join(logDir, "__consumer_offsets-0")); r.OK || r.Changed || len(r.Refusals) != 1 {
			t.Errorf("%+v", r)
		}
		renamed := filepath.Join(t.TempDir(), "saved-0")
		fixture.Must(t, fixture.CopyTo(renamed, "clean/"+layout.MetadataLog))
		all.Allow = ^recover.Risks(0)
		if r := erasing(t, all, filepath.Join(logDir, layout.MetadataLog), renamed); r.OK || r.Changed || len(r.Refusals) != 2 {
			t.Errorf("%+v", r)
		}
	})
}

func TestASegmentLostAfterAnEraseIsStillMissed(t *testing.T) {
	dir := numbered(t, filepath.Join(t.TempDir(), "p-0"), 2, batch.None)
	erasing(t, erasure(dump.Options{Key: []byte("key-3")}), dir)
	for _, path := range fixture.Glob(t, dir, layout.Name(40, ".*")) {
		fixture.Must(t, os.Remove(path))
	}
	report, err := recover.Verify(t.Context(), []string{dir}, recover.Options{})
	if err != nil || report.OK {
		t.Errorf("%+v, %v", report, err)
	}
}
