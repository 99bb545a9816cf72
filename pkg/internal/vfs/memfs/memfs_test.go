package memfs

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

var root, _ = filepath.Abs("/simulated")

func at(path string) string { return filepath.Join(root, filepath.FromSlash(path)) }

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, m *FS, path string, data []byte, sync bool) {
	t.Helper()
	f, err := m.OpenFile(at(path), os.O_RDWR|os.O_CREATE)
	must(t, err)
	_, err = f.WriteAt(data, 0)
	if must(t, err); sync {
		must(t, f.Sync())
	}
}

// newDisk has the synced, empty file d/a.
func newDisk(t *testing.T) *FS {
	m := New(root)
	must(t, m.Mkdir(at("d")), m.Mkdir(at("e")), m.SyncDir(root))
	put(t, m, "d/a", nil, true)
	must(t, m.SyncDir(at("d")))
	return m
}

// outcomes checks all that power cuts leave: each file, with the first byte of each block.
func outcomes(t *testing.T, m *FS, want ...string) {
	t.Helper()
	random, seen := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
	for range 500 {
		tree, text := m.PowerCut(func() bool { return random.IntN(2) == 0 }).Tree(), ""
		for _, path := range slices.Sorted(maps.Keys(tree)) {
			if !tree[path].Mode.IsDir() {
				text += " " + filepath.Base(path) + "="
			}
			for block := range slices.Chunk(tree[path].Data, Block) {
				text += fmt.Sprint(block[0])
			}
		}
		seen[text] = true
	}
	if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, want) {
		t.Errorf("power cuts leave %q, want %q", got, want)
	}
}

func TestBlocksSurviveInAnyOrder(t *testing.T) {
	m := newDisk(t)
	put(t, m, "d/a", bytes.Repeat([]byte{1}, 2*Block), false)
	outcomes(t, m, " a=", " a=00", " a=01", " a=10", " a=11")
	put(t, m, "d/a", nil, true)
	outcomes(t, m.Clone(), " a=11")
}

func TestEntriesNeedTheirOwnSync(t *testing.T) {
	m := newDisk(t)
	put(t, m, "d/b", []byte{2}, true)
	outcomes(t, m, " a=", " a= b=2")
	must(t, m.Rename(at("d/b"), at("d/a")))
	outcomes(t, m, " a=", " a= b=2", " a=2")
	must(t, m.SyncDir(at("d")))
	outcomes(t, m, " a=2")
}

func TestLinksShareBytesWithinADevice(t *testing.T) {
	m := newDisk(t)
	must(t, m.Link(at("d/a"), at("d/b")), m.SyncDir(at("d")))
	put(t, m, "d/a", []byte{3}, true)
	outcomes(t, m, " a=3 b=3")
	if err := m.Link(at("d/a"), at("e/a")); !errors.Is(err, syscall.EXDEV) {
		t.Errorf("a link to another device: %v", err)
	}
}

func TestFullDisk(t *testing.T) {
	m := newDisk(t)
	put(t, m, "d/a", []byte{1}, true)
	m.SetFree("d", 0)
	if err := m.Mkdir(at("d/sub")); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("Mkdir on a full disk: %v", err)
	}
	must(t, m.Remove(at("d/a")), m.Mkdir(at("d/sub")))
}
