package journal

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/recover/internal/plan"
)

var (
	root, _ = filepath.Abs("/")
	place   = layout.Partition{Partition: checkpoint.Partition{Topic: "t"}, Dir: abs("logs/t-0"), LogDir: abs("logs")}
)

func abs(path string) string { return filepath.Join(root, filepath.FromSlash(path)) }

// files maps paths to contents.
type files = map[string]string

// version1 is one run as format version 1 stored it: before, half way and after.
// Every release must read it, so the file is never written anew.
func version1(t *testing.T) (states struct{ Before, Interrupted, After files }) {
	data, err := os.ReadFile("testdata/version1.json")
	fixture.Must(t, err)
	fixture.Must(t, json.Unmarshal(data, &states))
	return states
}

func mountDisk(t *testing.T, state files) *memfs.FS {
	disk := memfs.New(root)
	t.Cleanup(disk.Mount())
	for path, data := range state {
		fixture.Must(t, vfs.MkdirAll(filepath.Dir(abs(path))))
		fixture.Must(t, vfs.WriteFile(abs(path), strings.NewReader(data), vfs.Attr{Mode: 0o644}))
	}
	return disk
}

func contents(disk *memfs.FS) files {
	state := files{}
	for path, n := range disk.Tree() {
		if !n.Mode.IsDir() {
			state[path] = string(n.Data)
		}
	}
	return state
}

func holds(t *testing.T, disk *memfs.FS, want files) {
	t.Helper()
	if got := contents(disk); !maps.Equal(got, want) {
		t.Fatalf("the disk holds\n%q\nwant\n%q", got, want)
	}
}

func applyAlone(t *testing.T, p plan.Plan, options Options) error {
	var b Batch
	run := b.Apply(t.Context(), p, options)
	b.Finish()
	return run.Err
}

func undoAlone(t *testing.T, u *Undoing) error {
	var b Batch
	run := b.Undo(t.Context(), u)
	b.Finish()
	return run.Err
}

func resumeAlone(undoDir string) (*Resumed, error) {
	var b Batch
	resumed, err := b.Resume(place, NewStore(undoDir))
	if b.Finish(); resumed != nil {
		err, resumed.Progress = resumed.Err, nil
	}
	return resumed, err
}

func TestVersion1Undoes(t *testing.T) {
	v1 := version1(t)
	disk := mountDisk(t, v1.After)
	u, err := NewStore("").PlanUndo(place)
	if err != nil || u == nil || u.Command != "recover" || len(u.Files) != 6 {
		t.Fatalf("PlanUndo = %+v, %v", u, err)
	}
	fixture.Must(t, undoAlone(t, u))
	holds(t, disk, v1.Before)
}

func TestVersion1Resumes(t *testing.T) {
	v1 := version1(t)
	disk := mountDisk(t, v1.Interrupted)
	want := &Resumed{Command: "recover", Undoable: true}
	for _, path := range slices.Sorted(maps.Keys(v1.Before)) {
		if bytes := len(v1.Before[path]) - len(v1.After[path]); bytes > 0 && strings.HasSuffix(path, layout.Log) {
			want.Lost = append(want.Lost, plan.Loss{Path: abs(path), Bytes: int64(bytes)})
		}
	}
	if resumed, err := resumeAlone(""); err != nil || want.Lost == nil || !reflect.DeepEqual(resumed, want) {
		t.Fatalf("Resume = %+v, %v; want %+v", resumed, err, want)
	}
	holds(t, disk, v1.After)
}

func TestResumeLeavesALogThatHasChanged(t *testing.T) {
	state, name := version1(t).Interrupted, layout.Name(10, layout.Log)
	state["logs/t-0/"+name] = "third, and what a broker has added"
	disk := mountDisk(t, state)
	if resumed, err := resumeAlone(""); err != nil || resumed == nil || resumed.Stranger != name {
		t.Fatalf("Resume = %+v, %v", resumed, err)
	}
	if got := contents(disk)["logs/t-0/"+name]; got != state["logs/t-0/"+name] {
		t.Errorf("the log became %q", got)
	}
}

func TestUnreadableDataIsRefused(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"logtool-undo 1 ", "logtool-undo 3 ", "its format is version 3"},
		{`"recover"`, `"recovex"`, "its checksum does not match"},
		{"logtool-undo", "something", "not logtool's undo data"},
	} {
		v1 := version1(t)
		for _, call := range []struct {
			state files
			run   func() error
		}{
			{v1.After, func() error { _, err := NewStore("").PlanUndo(place); return err }},
			{v1.Interrupted, func() error { _, err := resumeAlone(""); return err }},
		} {
			for path, data := range call.state {
				call.state[path] = strings.Replace(data, c.old, c.new, 1)
			}
			disk := mountDisk(t, call.state)
			if err := call.run(); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), place.Dir) {
				t.Errorf("got %v, want the file and %q", err, c.want)
			}
			holds(t, disk, call.state)
		}
	}
}
