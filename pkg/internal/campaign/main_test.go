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

// rare are seeds of faults that the first few hundred lack.
var rare = []uint64{
	146, 344, 1607, 1834, 1897, 2002, 2031, 2540, 3552, 3562, 3576, 3611, 3779, 4030, 4100, 4554, 4747, 4751, 4773, 4911,
	5008, 5174, 5375, 5839, 5940, 6077, 6366, 6394, 6641, 6666, 6785, 6846, 6884, 7011, 7100, 7149, 7213, 7351, 7892, 8346,
	8487, 8623, 8699, 8836, 8993, 9225, 9284, 9391, 9681, 9804, 9841, 10306, 10485, 10580, 10832, 11066, 11147, 11247,
	11437, 11473, 11487, 11489, 11670, 11715, 11807, 11812, 11867, 11891, 11923, 12062, 12084, 12247, 12257, 12297, 12312,
	12353, 12363, 12548, 12655, 13044, 13341, 13420, 13605, 13715, 13728, 13972, 14028, 14098, 14117, 14236, 14506, 14629,
	14738, 14743, 14980, 15218, 15289, 15308, 15459, 16378, 16401, 16418, 16747, 16804, 16923, 17047, 17115, 17527, 17536,
	17962, 18033, 18038, 18081, 18216, 18689, 18780, 18837, 18870, 19275, 19285, 19449, 19468, 19602, 19904, 19952, 20007, 20182,
	20824, 20839, 21124, 21918, 22496, 25282, 25410, 25771, 27217, 27360, 27628, 28433, 29483, 30042, 30373, 30828, 30971,
	31112, 32241, 32374, 32887, 33333, 33374, 35858, 36301, 36803, 40225, 40977, 41358, 42298, 42632, 43355, 44156, 44415,
	44573, 46059, 47910, 47958, 49137, 49893, 50261, 57815, 58595, 59007, 65182, 67070, 68048, 68361, 5000000202,
	6000008039, 6000009737, 11000006476, 16000001942, 18000001041, 29000000177, 31000001097, 37000000423, 39000000046,
	23000000259, 7000000261, 4000000426, 4000000538, 19000006715, 13000009906, 2000006560, 7000004906, 40000000932,
	24000000629, 14000001267, 25000001465,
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
