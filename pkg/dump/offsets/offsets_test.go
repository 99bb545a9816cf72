package offsets_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"logtool/pkg/dump/offsets"
	"logtool/pkg/internal/fixture"
)

const now = -1

func TestWhatCounts(t *testing.T) {
	for name, c := range map[string]struct {
		replicas    string // scripts, with "|" between
		at          int64
		want, doubt string
	}{
		"the last commit":                 {"a=1 b=2 a=3", now, "a=3 b=2", ""},
		"the moment is included":          {"a=1 a=2 a=3", 1, "a=2", ""},
		"a tombstone":                     {"a=1 b=2 a=-", now, "b=2", ""},
		"before the tombstone":            {"a=1 a=-", 0, "a=1", ""},
		"the oldest format":               {"old=4", now, "old=4", ""},
		"a committed transaction":         {"a=1 a=2/7 +7", now, "a=2", ""},
		"an aborted one":                  {"a=1 a=2/7 -7", now, "a=1", ""},
		"an open one":                     {"a=1 a=2/7", now, "a=1 a~2", ""},
		"one committed later":             {"a=1 a=2/7 a=3/7 +7", 1, "a=1 a~2", ""},
		"a later commit wins":             {"a=2/7 a=1 +7", now, "a=1", ""},
		"not the later marker":            {"a=1/7 a=2/8 +8 +7", now, "a=2", ""},
		"a tombstone empties it":          {"a=1/7 b=2/7 a=- +7", now, "b=2", ""},
		"an abort ends it":                {"a=1/7 -7 b=2/7 +7", now, "b=2", ""},
		"a deleted group":                 {"#2 a=1 a=- #2-", now, "", ""},
		"before it was deleted":           {"#2 a=1 a=- #2-", 1, "classic a=1", ""},
		"a change of protocol":            {"#2 a=1 #2- #3 #5 #8", now, "consumer a=1", ""},
		"a streams group":                 {"#17 #23 a=1", now, "streams a=1", ""},
		"an unknown record":               {"a=1 #77 b=2", now, "a=1? b=2", "record type 77"},
		"an unknown version":              {"new=1 b=2", now, "b=2", "version 99"},
		"damage":                          {"a=1 b=2 !a=3 b=4", now, "a=1? b=4", "damaged"},
		"damage after the moment":         {"a=1 a=2 !a=3 a=4", 0, "a=1", ""},
		"damage just after it":            {"a=1 !a=2 a=3", 0, "a=1?", "damaged"},
		"a lost marker":                   {"a=1/7 !-7 b=2/7 +7", now, "a=1? b=2", "damaged"},
		"a clock that runs back":          {"a=1 a=2@9 a=3 b=4", 5, "a=3? b=4", "clocks"},
		"damage behind a wrong clock":     {"a=1 b=2@9 !a=3 c=4", 5, "a=1? c=4", "damaged"},
		"compaction does not touch now":   {"_ _ a=3 _ b=4", now, "a=3 b=4", ""},
		"it took the answer":              {"_ b=2 a=3", 1, "b=2", "then for a-0"},
		"it took a whole partition":       {"_ b=2 _ c=3", 1, "b=2", "without a trace"},
		"it ended before the moment":      {"_ a=2 a=3 a=4", 2, "a=3", ""},
		"it began after the moment":       {"a=1 b=2 _ b=4", 0, "a=1", ""},
		"it was the leader's":             {"a=1 _ b=2 a=4", 2, "a=1? b=2", "then for a-0"},
		"the longer replica":              {"a=1 | a=1 a=2", now, "a=2", ""},
		"not a deposed leader":            {"a=1 a=7 a=8 | a=1 ^ a=2", now, "a=2", ""},
		"the sound replica":               {"a=1 !a=2 b=3 | a=1 a=2 b=3", now, "a=2 b=3", ""},
		"but not a short one":             {"a=1 !a=2 b=3 | a=1", now, "a=1? b=3", "damaged"},
		"the one that is not compacted":   {"_ _ a=3 a=4 | a=1 a=2 a=3", 0, "a=1", ""},
		"unless it ends before that time": {"_ _ a=3 | a=1", 1, "", "compaction"},
	} {
		t.Run(name, func(t *testing.T) {
			var paths []string
			for script := range strings.SplitSeq(c.replicas, "|") {
				paths = append(paths, replica(t, script))
			}
			for _, group := range []string{"", "g"} {
				options := offsets.Options{Group: group}
				if c.at != now {
					options.At = new(fixture.Epoch + c.at)
				}
				r, err := offsets.Read(t.Context(), paths, options)
				fixture.Must(t, err)
				if doubts := strings.Join(r.Doubts, "\n"); told(r) != c.want || !strings.Contains(doubts, c.doubt) || c.doubt == "" && doubts != "" {
					t.Errorf("got %q, want %q with the doubt %q\n%s", told(r), c.want, c.doubt, doubts)
				}
			}
		})
	}
}

func TestLossesThatLookLikeCompaction(t *testing.T) {
	salvaged := replica(t, "a=1 _ b=2")
	fixture.Must(t, os.Mkdir(filepath.Join(salvaged, ".logtool"), 0o755))
	fixture.Write(t, filepath.Join(salvaged, ".logtool", "lost"), []byte("0\n1\ngap 1 1\n"))
	trimmed := replica(t, "_ b=2")
	fixture.Must(t, os.Rename(filepath.Join(trimmed, "00000000000000000000.log"), filepath.Join(trimmed, "00000000000000000001.log")))
	cut := replica(t, "a=1")
	fixture.Write(t, filepath.Join(cut, "..", "replication-offset-checkpoint"), []byte("0\n1\n__consumer_offsets 3 9\n"))
	for _, c := range []struct {
		paths       []string
		want, doubt string
	}{
		{[]string{salvaged}, "a=1? b=2", "gave up offsets 1 to 1"},
		{[]string{trimmed}, "b=2", "before offset 1"},
		{[]string{cut}, "a=1?", "gone"},
		{[]string{cut, replica(t, "a=1 a=2")}, "a=2?", "high-water mark is 9"},
	} {
		r, err := offsets.Read(t.Context(), c.paths, offsets.Options{})
		if fixture.Must(t, err); told(r) != c.want || !strings.Contains(strings.Join(r.Doubts, ""), c.doubt) {
			t.Errorf("got %q, want %q with the doubt %q\n%q", told(r), c.want, c.doubt, r.Doubts)
		}
	}
}

func TestWhatTheOwnCleanerLeftIsRight(t *testing.T) {
	dir := replica(t, "a=1 _ b=2 a=4")
	fixture.Write(t, filepath.Join(dir, "..", "meta.properties"), []byte("version=1\nnode.id=1\n"))
	fixture.Write(t, filepath.Join(dir, "..", "cleaner-offset-checkpoint"), []byte("0\n1\n__consumer_offsets 3 3\n"))
	r, err := offsets.Read(t.Context(), []string{dir}, offsets.Options{At: new(int64(fixture.Epoch + 2))})
	if fixture.Must(t, err); told(r) != "a=1 b=2" || len(r.Doubts) > 0 {
		t.Errorf("%q, %q", told(r), r.Doubts)
	}
}

func TestCSVLeavesOutWhatIsNoOffset(t *testing.T) {
	r, err := offsets.Read(t.Context(), []string{replica(t, "a=-1 b=0 c=5/7")}, offsets.Options{Group: "g"})
	fixture.Must(t, err)
	var csv strings.Builder
	if fixture.Must(t, r.Groups[0].WriteCSV(&csv)); csv.String() != "b,0,0\n" {
		t.Errorf("%q", &csv)
	}
}
