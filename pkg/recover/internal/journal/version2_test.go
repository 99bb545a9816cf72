package journal

import (
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/recover/internal/plan"
)

const (
	lost   = "logs/t-0/.logtool/lost"
	points = "logs/" + checkpoint.RecoveryPoint
)

var (
	logA, logB, logC = logAt(0), logAt(10), logAt(20)
	dataA, dataB     = strings.Repeat("a", 100_000), strings.Repeat("b", 90_000)
)

func logAt(base int64) string { return "logs/t-0/" + layout.Name(base, layout.Log) }

func put(path, data string) plan.Change {
	return plan.Change{Path: abs(path), Content: plan.Bytes([]byte(data))}
}

func drop(path string) plan.Change { return plan.Change{Path: abs(path), Remove: true} }

func part(to, from string, size int) plan.Change {
	return plan.Change{Path: abs(to), Content: plan.Range(vfs.Host, abs(from), 0, int64(size))}
}

func lower(to int64) plan.Change {
	return plan.Change{Path: abs(points), Line: &checkpoint.Offset{Partition: place.Partition, Offset: to}, Was: 3}
}

// example is a plan, and the files before and after it.
type example struct {
	name          string
	version       string
	before, after files
	changes       func() []plan.Change
	// always holds at every moment of the run and of its undo.
	always func(files) bool
}

func named(data ...string) func(files) bool {
	return func(now files) bool {
		return !slices.ContainsFunc(data, func(d string) bool { return now[logA] != d && now[logB] != d && now[logC] != d })
	}
}

var examples = []example{
	{"cut", "1", files{logA: "abc"}, files{logA: "a"},
		func() []plan.Change { return []plan.Change{part(logA, logA, 1)} }, named()},
	{"first loss", "2", files{logA: "abc", points: "0\n1\nt 0 3\n"}, files{logA: "a", points: "0\n1\nt 0 1\n", lost: "1"},
		func() []plan.Change { return []plan.Change{part(logA, logA, 1), lower(1), put(lost, "1")} },
		func(now files) bool { return now[lost] == "1" || now[logA] == "abc" && now[points] == "0\n1\nt 0 3\n" }},
	{"second loss", "2", files{logA: "abc", lost: "1"}, files{logA: "a", lost: "12"},
		func() []plan.Change { return []plan.Change{part(logA, logA, 1), put(lost, "12")} }, named()},
	{"loss made good", "2", files{logA: "a", lost: "1"}, files{logA: "abc"},
		func() []plan.Change { return []plan.Change{put(logA, "abc"), drop(lost)} }, named()},
	{"rename", "2", files{logA: dataA}, files{logB: dataA},
		func() []plan.Change { return []plan.Change{drop(logA), part(logB, logA, len(dataA))} }, named(dataA)},
	{"rename over a log", "2", files{logA: dataA, logB: "b"}, files{logA: "aa", logB: dataA},
		func() []plan.Change { return []plan.Change{part(logA, logA, 2), part(logB, logA, len(dataA))} }, named(dataA)},
	{"chain", "2", files{logA: dataA, logB: dataB}, files{logB: dataA, logC: dataB},
		func() []plan.Change {
			return []plan.Change{drop(logA), part(logB, logA, len(dataA)), part(logC, logB, len(dataB))}
		}, named(dataA, dataB)},
	{"swap", "2", files{logA: dataA, logB: dataB}, files{logA: dataB, logB: dataA}, swapped, named()},
	{"new partition", "2", files{"logs/u-0/x": "", points: "0\n1\nt 0 3\n"},
		files{"logs/u-0/x": "", points: "0\n1\nt 0 2\n", logA: "a", logB: "b", "logs/t-0/" + layout.Name(1, "-0000000001.checkpoint"): "s", lost: "1"},
		func() []plan.Change {
			return []plan.Change{put(logA, "a"), put(logB, "b"), put("logs/t-0/"+layout.Name(1, "-0000000001.checkpoint"), "s"), put(lost, "1"), lower(2)}
		}, named()},
}

func swapped() []plan.Change {
	return []plan.Change{part(logA, logB, len(dataB)), part(logB, logA, len(dataA))}
}

func (e example) plan() plan.Plan {
	return plan.Plan{Place: place, Changes: e.changes(), Creates: e.before[logA] == ""}
}

// visible is the log directory without the runs.
func visible(disk *memfs.FS) files {
	state := contents(disk)
	maps.DeleteFunc(state, func(p, _ string) bool {
		return !strings.HasPrefix(p, "logs/") || p != lost && strings.Contains(p, layout.StateDir)
	})
	return state
}

// crashes does some work, and calls check with each disk that a crash could leave, mounted.
func crashes(t *testing.T, disk *memfs.FS, work func() error, check func(*memfs.FS)) {
	var moments []*memfs.FS
	disk.Hook = func(op memfs.Op) error {
		if op.Kind.Changes() {
			moments = append(moments, disk.Clone())
		}
		return nil
	}
	fixture.Must(t, work())
	disk.Hook = nil
	random := rand.New(rand.NewPCG(1, 2))
	for _, m := range append(moments, disk.Clone()) {
		some := func() bool { return random.IntN(2) == 0 }
		for _, crashed := range []*memfs.FS{m.PowerCut(func() bool { return false }), m.PowerCut(some), m.PowerCut(some), m} {
			unmount := crashed.Mount()
			check(crashed)
			unmount()
		}
	}
}

func TestVersion2SurvivesCrashes(t *testing.T) {
	for _, e := range examples {
		for _, undoDir := range []string{"", abs("spare/undo")} {
			t.Run(e.name+undoDir, func(t *testing.T) {
				disk := mountDisk(t, e.before).PowerCut(func() bool { return true })
				defer disk.Mount()()
				apply := func() error { return applyAlone(t, e.plan(), Options{Command: "recover", UndoDir: undoDir}) }
				undo := func() error {
					u, err := NewStore(undoDir).PlanUndo(place)
					if u == nil {
						return err
					}
					return undoAlone(t, u)
				}
				resume := func(crashed *memfs.FS) {
					if !e.always(visible(crashed)) {
						t.Fatalf("a crash leaves %.20q", visible(crashed))
					}
					fixture.Must(t, Sweep(place.LogDir))
					_, err := resumeAlone(undoDir)
					fixture.Must(t, err)
				}
				undone := func(crashed *memfs.FS) {
					fixture.Must(t, undo())
					holds(t, crashed, e.before)
					if _, there := crashed.Tree()["logs/t-0"]; there == e.plan().Creates {
						t.Fatalf("the directory is there: %v", there)
					}
				}
				crashes(t, disk, apply, func(crashed *memfs.FS) {
					if resume(crashed); maps.Equal(visible(crashed), e.before) {
						fixture.Must(t, apply())
					}
					if got := visible(crashed); !maps.Equal(got, e.after) {
						t.Fatalf("got %.20q", got)
					}
					undone(crashed)
				})
				for p, data := range contents(disk) {
					if path.Base(p) == recordFile && !strings.HasPrefix(data, "logtool-undo "+e.version) {
						t.Errorf("the record starts %.15q", data)
					}
				}
				crashes(t, disk, undo, func(crashed *memfs.FS) {
					resume(crashed)
					undone(crashed)
				})
			})
		}
	}
}

func TestRenameCostsNothing(t *testing.T) {
	for _, links := range []bool{true, false} {
		disk := mountDisk(t, files{logA: dataA, logB: dataB})
		attr := vfs.Attr{Mode: 0o600, UID: 7, ModTime: disk.Tree()[logA].ModTime.AddDate(-1, 0, 0)}
		fixture.Must(t, disk.SetAttr(abs(logA), attr))
		if links {
			disk.SetFree("logs", 12*block)
		}
		disk.Hook = func(op memfs.Op) error {
			if op.Kind == memfs.Link && !links {
				return syscall.EPERM
			}
			return nil
		}
		fixture.Must(t, applyAlone(t, plan.Plan{Place: place, Changes: swapped()}, Options{}))
		kept, err := NewStore("").List(place)
		if got := disk.Tree()[logB]; err != nil || kept[0].Bytes != 0 || got.Attr != attr || string(got.Data) != dataA {
			t.Errorf("links %v: kept %v, %v; the log is %v", links, kept, err, got.Attr)
		}
	}
}

func TestAbandonedSwapKeepsBothLogs(t *testing.T) {
	disk := mountDisk(t, files{logA: dataA, logB: dataB})
	crashes(t, disk, func() error { return applyAlone(t, plan.Plan{Place: place, Changes: swapped()}, Options{}) }, func(crashed *memfs.FS) {
		had := slices.Collect(maps.Values(contents(crashed)))
		fixture.Must(t, vfs.MkdirAll(place.Dir))
		fixture.Must(t, vfs.WriteFile(abs(logC), strings.NewReader("a broker's"), vfs.Attr{}))
		_, err := resumeAlone("")
		fixture.Must(t, err)
		for _, data := range []string{dataA, dataB} {
			if slices.Contains(had, data) && !slices.Contains(slices.Collect(maps.Values(contents(crashed))), data) {
				t.Fatalf("the log of %.1q is gone", data)
			}
		}
	})
}

func TestDiscardLeavesTheLosses(t *testing.T) {
	e := examples[1]
	disk := mountDisk(t, e.before)
	fixture.Must(t, applyAlone(t, e.plan(), Options{}))
	_, err := Discard(place, "")
	fixture.Must(t, err)
	holds(t, disk, e.after)
}

func TestNewPartitionIsLikeItsSiblings(t *testing.T) {
	disk := mountDisk(t, files{"logs/u-0/x": "", points: ""})
	dir, file := vfs.Attr{Mode: 0o710, UID: 7, GID: 8}, vfs.Attr{Mode: 0o604, UID: 7, GID: 9}
	fixture.Must(t, disk.SetAttr(abs("logs/u-0"), dir))
	fixture.Must(t, disk.SetAttr(abs(points), file))
	p := plan.Plan{Place: place, Creates: true, Changes: []plan.Change{put(logA, "a")}}
	fixture.Must(t, Room(p, Options{}))
	_, err := NewStore("").List(place)
	fixture.Must(t, err)
	fixture.Must(t, applyAlone(t, p, Options{}))
	if tree := disk.Tree(); tree["logs/t-0"].Attr != tree["logs/u-0"].Attr || tree[logA].Attr != tree[points].Attr {
		t.Errorf("the directory is %v and the log %v", tree["logs/t-0"].Attr, tree[logA].Attr)
	}
}
