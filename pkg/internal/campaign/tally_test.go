package campaign

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
)

// verdict is a breach of a property, or a refusal.
type verdict struct {
	property, kind string
	seed           uint64
	detail         string
}

// tally counts each trial once. A failure outranks the lack of a witness, which
// excuses only what could not be known.
type tally struct {
	mu                                sync.Mutex
	trials, passed, failed, noWitness int
	failures, refused                 []verdict
}

func (a *tally) add(t *trial) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch a.trials++; {
	case len(t.failures) > 0:
		a.failed++
		t.test.Logf("seed %d fails: %s", t.seed, t.failures[0].property)
		a.failures = append(a.failures, t.failures...)
	case t.refusal != nil && len(t.credible) == 0:
		a.refused = append(a.refused, *t.refusal)
	case len(t.silent) > 0 || len(t.credible) > 0:
		a.noWitness++
	default:
		a.passed++
	}
}

func (a *tally) String() string {
	return fmt.Sprintf("%d trials: %d passed, %d failed, %d refused (%.1f%%), %d with no witness",
		a.trials, a.passed, a.failed, len(a.refused), 100*float64(len(a.refused))/float64(a.trials), a.noWitness)
}

func (a *tally) report(t *testing.T) {
	t.Helper()
	if a.failed > 0 {
		t.Errorf("%d failed; LOGTOOL_SEED=N reruns one:\n%s", a.failed, grouped(a.failures))
	}
}

// grouped lists verdicts by property and fault, with the first few seeds and one story.
func grouped(all []verdict) string {
	slices.SortFunc(all, func(a, b verdict) int {
		return cmp.Or(cmp.Compare(a.property, b.property), cmp.Compare(a.kind, b.kind), cmp.Compare(a.seed, b.seed))
	})
	counts := map[string]int{}
	for _, v := range all {
		counts[v.property]++
	}
	var out strings.Builder
	for i := 0; i < len(all); {
		first := all[i]
		if i == 0 || all[i-1].property != first.property {
			fmt.Fprintf(&out, "%s: %d\n", first.property, counts[first.property])
		}
		var seeds []uint64
		for ; i < len(all) && all[i].property == first.property && all[i].kind == first.kind; i++ {
			seeds = append(seeds, all[i].seed)
		}
		fmt.Fprintf(&out, "  %s: %d, seeds %v\n    %d: %s\n", first.kind, len(seeds), seeds[:min(len(seeds), 50)], first.seed, first.detail)
	}
	return out.String()
}
