package campaign

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sync/errgroup"

	"logtool/cmd"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"logtool": func() { os.Exit(cmd.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) },
	})
}

// must is for the harness's own work, whose failure says nothing about logtool.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func setting(t *testing.T, name string, otherwise uint64) uint64 {
	text := os.Getenv(name)
	if text == "" {
		return otherwise
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return n
}

// scratch is a directory in memory if there is one, since syncs would dominate.
func scratch(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "logtool-campaign")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { must(os.RemoveAll(dir)) })
	return dir
}

// rare are seeds of faults that the first few hundred lack.
var rare = []uint64{344, 1834, 3779, 4030, 4554, 4773, 4911, 11670, 13420, 14743, 19449}

// runTrials plays the seeds asked for, or one in share of them, on every core.
func runTrials(t *testing.T, share uint64, prepare func(seed uint64) *damage, play func(*trial)) *tally {
	last := max(setting(t, "LOGTOOL_TRIALS", 300)/share, 1)
	var seeds []uint64
	for named := range strings.FieldsSeq(os.Getenv("LOGTOOL_SEED")) {
		seeds = append(seeds, uint64(number(named)))
	}
	verbose := len(seeds) == 1
	if seeds == nil {
		for seed := range last {
			seeds = append(seeds, seed+1)
		}
		if share == 1 && last < slices.Min(rare) {
			seeds = append(seeds, rare...)
		}
	}
	defer debug.SetGCPercent(debug.SetGCPercent(2000)) // each command allocates its buffers anew
	root, all := scratch(t), &tally{}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, seed := range seeds {
		group.Go(func() error {
			tr := newTrial(t, seed, prepare(seed), root, verbose)
			play(tr)
			all.add(tr)
			return os.RemoveAll(tr.dir)
		})
	}
	must(group.Wait())
	return all
}
