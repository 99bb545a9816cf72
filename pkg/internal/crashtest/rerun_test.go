package crashtest

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/recover"
)

func outcomeOf(t *testing.T, r result) (o recover.Outcome) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &o); err != nil {
		t.Fatal(r)
	}
	return o
}

// kills lists the disks that killing a command could leave.
func kills(t *testing.T, c *command) []moment {
	moments, err := newExplorer(c).record(c.disk.Clone(), 0, true)
	fixture.Must(t, err)
	return moments
}

func journals(disk *memfs.FS) (n int) {
	for path := range disk.Tree() {
		if strings.HasSuffix(path, "/pending/"+layout.JournalFile) {
			n++
		}
	}
	return n
}

func TestRerunTellsWhatTheKilledRunDid(t *testing.T) {
	for _, s := range scenarios {
		if strings.Contains(s.line, recoverAll+" ") || strings.Contains(s.name, "full disk") || s.name == "checkpoints" {
			continue // these have several runs, or none with a journal
		}
		t.Run(s.name, func(t *testing.T) {
			c := s.commands(t)[0]
			want := outcomeOf(t, c.result)
			interrupted := slices.DeleteFunc(kills(t, c), func(m moment) bool { return journals(m.disk) == 0 })
			if len(interrupted) == 0 {
				t.Fatal("it keeps no journal")
			}
			for _, m := range []moment{interrupted[0], interrupted[len(interrupted)/2], interrupted[len(interrupted)-1]} {
				if dry := outcomeOf(t, logtool(m.disk, c.line+" --dry-run"+asJSON, "")); len(dry.Lost) < len(want.Lost) && !strings.HasPrefix(c.line, "trim") {
					t.Errorf("kill %s: a dry run loses %v", m.name, dry.Lost)
				}
				got := outcomeOf(t, logtool(m.disk, c.line+asJSON, ""))
				if !slices.Equal(got.Actions[1:], want.Actions) || !reflect.DeepEqual(got.Lost, want.Lost) || !slices.Equal(got.Undo, want.Undo) {
					t.Fatalf("kill %s: the rerun tells\n%+v, want\n%+v", m.name, got, want)
				}
			}
		})
	}
}

func TestRerunNamesEveryUndo(t *testing.T) {
	c := newCommand(t, build(t, tear), recoverOrders+elsewhere, "", false)
	moments := kills(t, c)
	disk := moments[slices.IndexFunc(moments, func(m moment) bool { return journals(m.disk) > 0 })].disk
	o := outcomeOf(t, logtool(disk, "truncate "+orders+" --to 50"+asJSON, ""))
	if want := []string{"logtool undo " + abs(orders), "logtool undo " + abs(orders) + " --undo-dir " + abs("spare/undo")}; !slices.Equal(o.Undo, want) {
		t.Errorf("got %q, want %q", o.Undo, want)
	}
}

func TestInterruptedTrimOfAMovedPartition(t *testing.T) {
	const moved = "data/moved"
	c := newCommand(t, build(t, notTiered), "trim "+orders+" --before 200"+elsewhere, "undo "+orders+elsewhere, true)
	moments := kills(t, c)
	disk := moments[slices.IndexFunc(moments, func(m moment) bool { return m.disk.Tree()[file(orders, 0, layout.Log)].Data == nil })].disk
	fixture.Must(t, disk.Rename(abs(logDir), abs(moved)))
	there := strings.NewReplacer(logDir, moved).Replace
	advice := regexp.MustCompile(`(\S+): holds .* rename that directory to (\S+)`)
	var names []string
	for _, line := range []string{c.line, c.undo, c.undo + " --list"} {
		r := logtool(disk, there(line), "")
		if names = advice.FindStringSubmatch(r.stderr); r.code != 2 || names == nil {
			t.Fatalf("%s: %v", line, r)
		}
	}
	fixture.Must(t, disk.Rename(names[1], names[2]))
	if o := outcomeOf(t, logtool(disk, there(c.line)+asJSON, "")); len(o.Lost) != 2 {
		t.Errorf("the rerun loses %v", o.Lost)
	}
	fixture.Must(t, disk.Rename(abs(moved), abs(logDir)))
	fixture.Must(t, c.finished(disk))
}

func TestRerunOfTrimWithoutAJournal(t *testing.T) {
	c := newCommand(t, build(t, notTiered, full), "trim "+orders+" --before 200 --no-undo", "", true)
	for _, m := range kills(t, c) {
		if _, indexed := m.disk.Tree()[file(orders, 0, layout.TxnIndex)]; indexed {
			lost := outcomeOf(t, logtool(m.disk, c.line+asJSON, "")).Lost
			if len(lost) != 2 || *lost[0].FirstOffset != 0 || *lost[0].LastOffset != 99 || *lost[1].LastOffset != 199 {
				t.Errorf("kill %s: the rerun loses %v", m.name, lost)
			}
		}
	}
}
