//go:build unix

package escape

import (
	"bytes"
	"os"
	"runtime/debug"
	"testing"

	"golang.org/x/sys/unix"

	"logtool/pkg/internal/fixture"
)

// fenced is a page of memory between two that fault when touched.
func fenced(t *testing.T) []byte {
	size := os.Getpagesize()
	pages, err := unix.Mmap(-1, 0, 3*size, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	fixture.Must(t, err)
	t.Cleanup(func() { fixture.Must(t, unix.Munmap(pages)) })
	fixture.Must(t, unix.Mprotect(pages[size:2*size], unix.PROT_READ|unix.PROT_WRITE))
	return pages[size : 2*size]
}

func TestKernelsStayInTheirSlices(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	in, out := fenced(t), fenced(t)
	for _, k := range kernels() {
		for _, fill := range []string{"a", `"`, `a"b`} {
			copy(in, bytes.Repeat([]byte(fill), len(in)))
			for n := range 300 {
				for _, space := range []int{0, n, 2 * n, kernelRoom(n) - 1, kernelRoom(n)} {
					want := 0
					if space == kernelRoom(n) && n >= k.least {
						want = n
					}
					first, _, _ := k.run(out[:space], in[:n])
					last, _, _ := k.run(out[len(out)-space:], in[len(in)-n:])
					if first != want || last != want {
						t.Fatalf("%s read %d and %d of %d bytes, with room for %d", k.name, first, last, n, space)
					}
				}
			}
		}
	}
}

func TestQuickASCIIStaysInItsSlices(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	in, out := fenced(t), fenced(t)
	for n := range 200 {
		for space := range 200 {
			_, first := QuickASCII(out[:0:space], in[:n])
			_, last := QuickASCII(out[len(out)-space:][:0:space], in[len(in)-n:])
			if first != last || first && space < n {
				t.Fatalf("%v and %v for %d bytes, with room for %d", first, last, n, space)
			}
		}
	}
}
