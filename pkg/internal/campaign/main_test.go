package campaign

import (
	"os"
	"runtime"
	"runtime/debug"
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

// asked gives the seeds that the environment names, or else one in share of the trials.
func asked(t *testing.T, share uint64) (seeds []uint64) {
	for named := range strings.FieldsSeq(os.Getenv("LOGTOOL_SEED")) {
		seeds = append(seeds, uint64(number(named)))
	}
	if seeds != nil {
		return seeds
	}
	for seed := range max(setting(t, "LOGTOOL_TRIALS", 300)/share, 1) {
		seeds = append(seeds, seed+1)
	}
	return seeds
}

// runTrials plays seeds on every core. One alone is logged.
func runTrials(t *testing.T, seeds []uint64, prepare func(seed uint64) *damage, play func(*trial)) *tally {
	defer debug.SetGCPercent(debug.SetGCPercent(2000)) // each command allocates its buffers anew
	root, all := scratch(t), &tally{}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, seed := range seeds {
		group.Go(func() error {
			tr := newTrial(t, seed, prepare(seed), root, len(seeds) == 1)
			play(tr)
			all.add(tr)
			return os.RemoveAll(tr.dir)
		})
	}
	must(group.Wait())
	return all
}
