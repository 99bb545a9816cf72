//go:build interop

package interop

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"logtool/pkg/segment/batch"
)

const (
	cleanMarker    = ".kafka_cleanshutdown"
	recoveryPoints = "recovery-point-offset-checkpoint"
)

// stored is a batch in a file. The tests read the headers themselves, so that
// what they expect does not depend on the code under test.
type stored struct {
	path           string
	position, size int
	first, last    int64
	producer       int64
	attributes     batch.Attributes
	payload        []byte
}

func (s stored) codec() batch.Codec { return batch.Codec(s.attributes & 7) }

// storedIn lists the batches of a sound segment of magic 2.
func storedIn(t *testing.T, path string) []stored {
	t.Helper()
	be := binary.BigEndian
	data := readFile(t, path)
	var batches []stored
	for position := 0; position < len(data); {
		b := data[position:]
		first, size := int64(be.Uint64(b)), 12+int(be.Uint32(b[8:]))
		batches = append(batches, stored{
			path: path, position: position, size: size,
			first: first, last: first + int64(be.Uint32(b[23:])),
			producer: int64(be.Uint64(b[43:])), attributes: batch.Attributes(be.Uint16(b[21:])), payload: b[61:size],
		})
		position += size
	}
	return batches
}

// garble changes too much of a batch's records for it to be healed.
func (s stored) garble(t *testing.T) {
	t.Helper()
	edit(t, s.path, func(data []byte) []byte {
		for i := range 8 {
			data[s.position+63+i] ^= 0x5a
		}
		return data
	})
}

// flip changes one bit, at a position within the batch.
func (s stored) flip(t *testing.T, at int) {
	t.Helper()
	edit(t, s.path, func(data []byte) []byte {
		data[s.position+at] ^= 0x10
		return data
	})
}

// tear ends the file in the middle of the batch.
func (s stored) tear(t *testing.T) {
	t.Helper()
	check(t, os.Truncate(s.path, int64(s.position+s.size/2)))
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func edit(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	check(t, os.WriteFile(path, change(readFile(t, path)), 0o644))
}

// glob lists files in order, and fails the test if there is none.
func glob(t *testing.T, dir, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	check(t, err)
	if len(paths) == 0 {
		t.Fatalf("%s has no %s", dir, pattern)
	}
	return paths
}

func removeAll(t *testing.T, dir, pattern string) {
	t.Helper()
	for _, path := range glob(t, dir, pattern) {
		check(t, os.Remove(path))
	}
}

func copyOf(t *testing.T, dir string) string {
	t.Helper()
	to := filepath.Join(t.TempDir(), filepath.Base(dir))
	check(t, os.CopyFS(to, os.DirFS(dir)))
	return to
}

// contents maps the matching files' paths, from dir on, to their bytes.
func contents(t *testing.T, dir, pattern string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, path := range glob(t, dir, pattern) {
		name, err := filepath.Rel(dir, path)
		check(t, err)
		files[name] = string(readFile(t, path))
	}
	return files
}

func sameFiles(t *testing.T, what string, got, want map[string]string) {
	t.Helper()
	for name, data := range want {
		if other, found := got[name]; !found {
			t.Errorf("%s: %s is missing", what, name)
		} else if other != data {
			t.Errorf("%s: %s differs\n got %d bytes: %.120x\nwant %d bytes: %.120x", what, name, len(other), other, len(data), data)
		}
	}
	for name := range got {
		if _, found := want[name]; !found {
			t.Errorf("%s: %s should not be there", what, name)
		}
	}
}
