package crashtest

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/segment"
)

// fault is the failure of one operation.
type fault struct {
	memfs.Op
	number int
	err    error
}

func (f fault) String() string {
	return fmt.Sprintf("operation %d, %s %s, fails with %[4]v (%[4]T)", f.number, f.Kind, strings.TrimPrefix(f.Path, root), f.err)
}

// faultsOf lists every way in which each operation of some work can fail.
func faultsOf(disk *memfs.FS, work func(*memfs.FS)) (faults []fault) {
	disk = disk.Clone()
	number := 0
	disk.Hook = func(op memfs.Op) error {
		faults = append(faults, fault{op, number, syscall.EIO})
		if op.Kind.Changes() && op.Kind != memfs.Remove && op.Kind != memfs.SetAttr {
			faults = append(faults, fault{op, number, syscall.ENOSPC})
		}
		if op.Kind == memfs.Write {
			faults = append(faults, fault{op, number, memfs.Short{Cause: syscall.ENOSPC}})
		}
		number++
		return nil
	}
	work(disk)
	return faults
}

// on does work on a copy of disk that has the fault.
func (f *fault) on(disk *memfs.FS, work func(*memfs.FS)) *memfs.FS {
	disk = disk.Clone()
	number := -1
	disk.Hook = func(op memfs.Op) error {
		if number++; number == f.number {
			f.Op = op
			return f.err
		}
		return nil
	}
	work(disk)
	disk.Hook = nil
	return disk
}

// named checks that a message has the file and the cause.
func (f fault) named(message string) error {
	if !strings.Contains(message, f.Path) || !strings.Contains(message, f.err.Error()) {
		return fmt.Errorf("the message lacks the file or the cause: %s", message)
	}
	return nil
}

var damageWords = []string{"torn", "damage", "corrupt", "checksum", "-wrong", "-missing", "unknown-format", "bad-"}

// reported checks a command's answer against the one without the fault. Either
// the fault was harmless, or it is told as what it is.
func (f fault) reported(got, want result, wantAnyway string) error {
	if got.code != 2 {
		if got.code != want.code || stable(got.stdout) != stable(want.stdout) {
			return fmt.Errorf("%v\nwant exit 2, or %v", got, want)
		}
		return nil
	}
	said := strings.ReplaceAll(got.stdout+got.stderr, "at any damage", "") // which claims none
	for _, word := range damageWords {
		if strings.Contains(said, word) && !strings.Contains(want.stdout+want.stderr+wantAnyway, word) {
			return fmt.Errorf("the failure is told as damage: %v", got)
		}
	}
	return f.named(got.stderr)
}

var unstable = regexp.MustCompile(`"time":"[^"]*"|"reread_bytes":\d+`)

// stable drops what differs between two right answers: the time of a run, and an estimate.
func stable(output string) string { return unstable.ReplaceAllString(output, "") }

// sweep tries the faults of some work: all of them in the long version, and else one in every.
func sweep(t *testing.T, total *int, every int, disk *memfs.FS, work func(*memfs.FS), check func(fault, *memfs.FS) error) {
	random, failures := rand.New(rand.NewPCG(3, 4)), 0
	faults := slices.DeleteFunc(faultsOf(disk, work), func(fault) bool { return !long && random.IntN(every) != 0 })
	for _, f := range faults {
		*total++
		failed := f.on(disk, work)
		if err := check(f, failed); err != nil {
			t.Errorf("%v:\n  %v", f, err)
			if failures++; failures == 3 {
				return
			}
		}
	}
}

// survives checks that a failed run has lost nothing, and that the next one finishes the work.
func (e *explorer) survives(disk *memfs.FS, promised int64, succeeded bool) error {
	e.failures, e.rerunEvery = nil, 1
	if m := (moment{disk, "afterwards", promised}); succeeded {
		e.durable(m, "it reports success")
	} else if e.fresh(m) {
		e.recover(m, false)
	}
	return problems(e.failures)
}

func TestFaultCommands(t *testing.T) {
	total := 0
	for i, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			every := 16
			if i == 0 {
				every = 1
			}
			for _, c := range s.commands(t) {
				var got result
				e, found := newExplorer(c), logtool(c.disk.Clone(), "verify "+logDir+asJSON, "").stdout
				sweep(t, &total, every, c.disk, func(disk *memfs.FS) { got = logtool(disk, c.line+asJSON, "") }, func(f fault, disk *memfs.FS) error {
					c.twoRuns = got.code != 0 && !strings.Contains(got.stdout, `"undo":[]`) && strings.Contains(got.stdout, `"undo":[`)
					return errors.Join(f.reported(got, c.result, found), e.survives(disk, 0, got.code == 0))
				})
			}
		})
	}
	t.Log(total, "faults")
}

func TestFaultReaders(t *testing.T) {
	total, disk := 0, build(t, withReplica)
	for _, line := range []string{
		"verify " + logDir, "verify --quick " + orders, "verify --deep " + orders, recoverAll + " --dry-run",
		"dump " + orders, "dump --read-committed --from 150 " + orders, "dump --tail 3 " + orders,
		"lookup-ts " + orders + " 1767225600255", "stat --deep " + orders, "diff " + orders + " " + replica,
	} {
		t.Run(strings.ReplaceAll(line, "/", "_"), func(t *testing.T) {
			var got result
			want := logtool(disk, line+asJSON, "")
			if want.code != 0 {
				t.Fatal(want)
			}
			sweep(t, &total, 1, disk, func(disk *memfs.FS) { got = logtool(disk, line+asJSON, "") }, func(f fault, _ *memfs.FS) error {
				if f.Kind.Changes() {
					return errors.New("a reader writes")
				}
				return f.reported(got, want, "")
			})
		})
	}
	t.Log(total, "faults")
}

// A file that never reads, however often it is tried, is left as it is.
func TestUnreadableLogIsNotCut(t *testing.T) {
	disk := build(t, unclean)
	for _, base := range []int64{100, 200} {
		bad := fault{Op: memfs.Op{Kind: memfs.Read, Path: abs(file(orders, base, layout.Log))}, err: syscall.EIO}
		for _, line := range []string{"verify " + logDir, "dump " + orders, recoverAll + " --heal --salvage", recoverAll + " --truncate", "truncate " + orders + " --to 150"} {
			failing := disk.Clone()
			failing.Hook = func(op memfs.Op) error {
				if op == bad.Op {
					return bad.err
				}
				return nil
			}
			if err := errors.Join(bad.reported(logtool(failing, line+asJSON, ""), result{code: 2}, ""), kafkaFiles(failing).equal(kafkaFiles(disk))); err != nil {
				t.Errorf("%s with %s unreadable: %v", line, bad.Path, err)
			}
		}
	}
}

func sweepLibrary(t *testing.T, total *int, every int, s subject, disk *memfs.FS) {
	var err error
	var promised int64
	e := newExplorer(s)
	sweep(t, total, every, disk, func(disk *memfs.FS) { promised = 0; err = s.run(disk, &promised) }, func(f fault, disk *memfs.FS) error {
		if _, isDamage := errors.AsType[*segment.CorruptionError](err); isDamage {
			return fmt.Errorf("the failure is told as damage: %w", err)
		} else if err != nil {
			return errors.Join(f.named(err.Error()), e.survives(disk, promised, false))
		}
		return e.survives(disk, promised, true)
	})
}

func TestFaultWriter(t *testing.T) {
	total := 0
	writings(t, func(t *testing.T, w *writing, disk *memfs.FS) { sweepLibrary(t, &total, 3, w, disk) })
	rewindings(t, func(t *testing.T, r *rewinding, disk *memfs.FS) { sweepLibrary(t, &total, 2, r, disk) })
	t.Log(total, "faults")
}

func TestFaultAppendCommand(t *testing.T) {
	const line, input = "append " + orders + " --timestamp 1767225601000", "one\ntwo\n"
	total, disk := 0, build(t)
	done := disk.Clone()
	want, old, whole := logtool(done, line, input), disk.Tree()[rewoundLog].Data, done.Tree()[rewoundLog].Data
	var got result
	sweep(t, &total, 1, disk, func(disk *memfs.FS) { got = logtool(disk, line, input) }, func(f fault, disk *memfs.FS) error {
		cut := disk.PowerCut(none)
		if log := cut.Tree()[rewoundLog].Data; !bytes.Equal(log, whole) && (got.code == 0 || !bytes.Equal(log, old)) {
			return fmt.Errorf("after a power cut the log has %d bytes: %v", len(log), got)
		}
		return f.reported(got, want, "")
	})
	t.Log(total, "faults")
}
