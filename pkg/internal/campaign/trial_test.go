package campaign

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// trial is one damaged world, and what logtool made of it.
type trial struct {
	*damage
	test    *testing.T
	seed    uint64
	verbose bool

	dir, logs, replica, partition string

	silent   map[*written]bool // gone without a witness
	credible []stored          // not the victim's, though nothing says so
	first    result            // verify, before any repair

	failures []verdict
	refusal  *verdict
}

func newTrial(test *testing.T, seed uint64, d *damage, root string, verbose bool) *trial {
	t := &trial{damage: d, test: test, seed: seed, verbose: verbose, silent: d.unwitnessed(), credible: d.impostors()}
	t.dir = filepath.Join(root, fmt.Sprint(seed))
	t.logs, t.replica = filepath.Join(t.dir, "logs"), filepath.Join(t.dir, "replica")
	t.partition = filepath.Join(t.logs, d.victim.name)
	if !verbose {
		return t
	}
	t.note("seed %d: %s\nwithout a witness: %d lost batches, %d foreign ones", seed, d, len(t.silent), len(t.credible))
	for _, b := range d.victim.batches {
		if !d.untouched(b) {
			t.note("touched: offsets %d-%d at %d", b.base, b.last, b.position)
		}
	}
	if keep := os.Getenv("LOGTOOL_KEEP"); keep != "" && len(d.kinds) > 0 {
		d.damaged.keep(filepath.Join(keep, "logs"))
		d.sound.keep(filepath.Join(keep, "replica"))
	}
	return t
}

// judge puts every question to logtool. Each part starts from the damaged state.
func (t *trial) judge() {
	t.damaged.write(t.logs)
	t.first = t.verify()
	t.checkReported("loss not in verify", t.first.errors(), t.survivors(t.damaged))
	if len(t.damaged.logs(t.victim.name)) > 0 {
		seen := t.read()
		if changed := t.damaged.differences(readDisk(t.logs)); len(changed) > 0 {
			t.fail("a reader writes", "%v", changed)
		}
		t.checkAppend(seen.end)
		t.checkAgainstSalvage(seen)
	}
	t.checkRepair()
}

func (t *trial) note(format string, args ...any) {
	if t.verbose {
		t.test.Helper()
		t.test.Logf(format, args...)
	}
}

// fail keeps the first breach of each property.
func (t *trial) fail(property, format string, args ...any) {
	if !slices.ContainsFunc(t.failures, func(v verdict) bool { return v.property == property }) {
		t.failures = append(t.failures, t.verdict(property, fmt.Sprintf(format, args...)))
	}
}

func (t *trial) verdict(property, detail string) verdict {
	kind := strings.Join(t.kinds, "")
	if len(t.kinds) > 1 {
		kind = "two faults"
	}
	detail = strings.Join(strings.Fields(strings.ReplaceAll(detail, t.logs+string(filepath.Separator), "")), " ")
	return verdict{property, kind, t.seed, fmt.Sprintf("%.240s <- %s", detail, t.damage)}
}
