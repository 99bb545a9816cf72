package campaign

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// The verdict is hardest where two faults strike one file, which few trials draw. Seed
// n + k·variant is world n with such faults. Up to inPlace they are faults of its bytes;
// above that the second cuts the file, loses it or renames it.
const (
	variant           = 1_000_000_000
	inPlace, variants = 20, 30
)

func movesFile(kind string) bool { return strings.HasPrefix(kind, "file") }

var (
	ofFiles = slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.kind == "partition-lost" })
	ofBytes = append([]fault{{"extent-foreign", 3, (*damage).foreignExtent}}, slices.DeleteFunc(slices.Clone(ofFiles), func(f fault) bool { return movesFile(f.kind) })...)
)

func crowded(w *world, seed uint64) *damage {
	d := undamaged(w, random(seed))
	if d.focus = d.target(); seed/variant <= inPlace {
		return d.struck(ofBytes, pick(d.r, 1, 2, 2, 2))
	}
	for d.struck(ofFiles, 2); !movesFile(d.kinds[1]) && !strings.HasPrefix(d.kinds[1], "cut"); {
		d.reset()
		d.struck(ofFiles, 2)
	}
	return d
}

// This asks only for the verdict on each batch, so it tries thirty faults in the time of one trial.
func TestCrowdedFaults(t *testing.T) {
	root, all := scratch(t), &tally{}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, n := range asked(t, 10) {
		group.Go(func() error {
			w, logs := soundWorld(n).world, filepath.Join(root, fmt.Sprint(n))
			w.sound.write(logs)
			for k := range uint64(variants) {
				seed := n%variant + (k+1)*variant
				tr := &trial{damage: crowded(w, seed), test: t, seed: seed, logs: logs}
				changed := tr.damaged.differences(w.sound)
				tr.damaged.update(logs, changed)
				tr.checkVerdict()
				all.add(tr)
				w.sound.update(logs, changed)
			}
			return os.RemoveAll(logs)
		})
	}
	must(group.Wait())
	fmt.Println("crowded:", all)
	all.report(t)
}

// checkVerdict holds that no foreign batch is kept, and that each untouched one is kept or in doubt.
func (t *trial) checkVerdict() {
	if len(t.damaged.logs(t.victim.name)) == 0 {
		return
	}
	p, err := evidence.Around(vfs.Host, filepath.Join(t.logs, t.victim.name))
	must(err)
	refs, err := segfile.Arrange(t.test.Context(), p, segfile.Refs(p))
	must(err)
	have, foreign := present{}, []int64(nil)
	for _, ref := range refs {
		for b, doubted := range t.verdictOn(ref) {
			w := t.own(*b)
			if have[w] = true; doubted {
				t.refusal = &verdict{property: "doubtful batches", seed: t.seed}
			} else if w == nil {
				foreign = append(foreign, b.base)
			}
		}
	}
	if len(foreign) > 0 {
		if t.credible = t.impostors(); len(t.credible) == 0 {
			t.fail("invented", "a batch at offset %d", slices.Min(foreign))
		}
	}
	t.checkUntouched("untouched batch lost", have)
}

// verdictOn gives the batches of a file that are not rejected, and whether each is in doubt.
func (t *trial) verdictOn(ref segfile.Ref) map[*stored]bool {
	f, err := segfile.Open(t.test.Context(), ref)
	must(err)
	defer f.Close()
	r, data, batches := f.Scan(scan.Options{}), t.damaged[t.victim.name+"/"+filepath.Base(ref.Path)], map[*stored]bool{}
	defer r.Close()
	for r.Next() {
		if it := r.Item(); it.Kind == scan.Intact || it.Kind == scan.Doubtful {
			b, _ := parse(data, int(it.Position))
			batches[&b] = it.Kind == scan.Doubtful
		}
	}
	must(r.Err())
	return batches
}
