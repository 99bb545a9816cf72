//go:build linux || darwin

package process

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const firstLog = "00000000000000000000.log"

// numbered is an endless stream of lines of 100 bytes, each with its number.
type numbered struct {
	next    int
	pending []byte
}

const lineBytes = 100

func (n *numbered) Read(p []byte) (int, error) {
	for ; len(n.pending) < len(p); n.next++ {
		n.pending = fmt.Appendf(n.pending, "%09d%s\n", n.next, strings.Repeat(".", lineBytes-10))
	}
	n.pending = append(n.pending[:0], n.pending[copy(p, n.pending):]...)
	return len(p), nil
}

func lines(count int) []byte {
	data := make([]byte, count*lineBytes)
	_, _ = new(numbered).Read(data) // it cannot fail
	return data
}

// endless repeats one byte.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(e)}, len(p))), nil
}

// scratch is a temporary directory that any user may enter.
func scratch(t *testing.T) string {
	dir := t.TempDir()
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	must(t, os.Chmod(dir, 0o755))
	return dir
}

func newPartition(t *testing.T) string { return filepath.Join(scratch(t), "orders-0") }

// filled is a partition of so many lines.
func filled(t *testing.T, count int, flags ...string) string {
	dir := newPartition(t)
	logtool(t, append([]string{"append", dir, "--timestamp", "2026-01-01"}, flags...)...).reading(bytes.NewReader(lines(count))).expect(0)
	return dir
}

// damaged is a partition with a bad batch in the middle of each full segment.
func damaged(t *testing.T, count int) string {
	dir := filled(t, count, "--segment-bytes", "256KiB")
	logs := glob(t, dir, "*.log")
	for _, path := range logs[:len(logs)-1] {
		data := read(t, path)
		copy(data[len(data)/2:], "damage")
		must(t, os.WriteFile(path, data, 0o644))
	}
	return dir
}

func copyOf(t *testing.T, dir string) string {
	to := newPartition(t)
	must(t, os.CopyFS(to, os.DirFS(dir)))
	return to
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func glob(t *testing.T, dir, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	must(t, err)
	return paths
}

type digests map[string][sha256.Size]byte

// digest sums the files of a partition that a broker would see.
func digest(t *testing.T, dir string) digests {
	sums := digests{}
	for _, path := range glob(t, dir, "[^.]*") {
		sums[filepath.Base(path)] = sha256.Sum256(read(t, path))
	}
	return sums
}

func (want digests) check(t *testing.T, dir string) {
	t.Helper()
	if got := digest(t, dir); !maps.Equal(got, want) {
		t.Fatalf("the files differ:\n got %.2x\nwant %.2x", got, want)
	}
}

// prefixLength checks that a partition is sound and holds the first lines of
// numbered and nothing else, and says how many.
func prefixLength(t *testing.T, dir string) int {
	t.Helper()
	logtool(t, "verify", "--deep", dir).expect(0)
	got := logtool(t, "dump", "--format", "value", dir).expect(0).stdout.Bytes()
	if !bytes.Equal(got, lines(len(got)/lineBytes)) {
		t.Fatalf("the %d bytes of values are not the start of the input", len(got))
	}
	return len(got) / lineBytes
}
