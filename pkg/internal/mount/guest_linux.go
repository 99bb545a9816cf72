package mount

import (
	"bytes"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"logtool/pkg/internal/source"
)

const (
	// A zone is noted and dropped as one. The kernel drops no part of a large page,
	// and those lie within multiples of this.
	zoneBytes = 4 << 20
	// zonesAhead is more than the kernel reads ahead.
	zonesAhead = 16
	// zonesKept is for readers that go side by side, or look back.
	zonesKept = 8
	// longestPause bounds the wait for pages that the kernel is still reading ahead.
	longestPause = 200 * time.Millisecond
)

// visited notes which pages of a file are not cached before any read can bring
// them in, and drops just those once the reading has moved on. Nothing that
// fails here can change what a read gives.
type visited struct {
	source.File
	raw   syscall.RawConn
	size  int64
	ready atomic.Pointer[[]int64] // the last two of recent, whose readers need not wait for the lock

	mu     sync.Mutex
	absent map[int64][]stretch // by zone, from when it is noted until it is dropped
	recent []int64             // the zones last read, oldest first
}

type stretch struct{ position, length int64 }

func visit(f source.File, size int64) source.File {
	if conn, local := f.(syscall.Conn); local && size > 0 {
		if raw, err := conn.SyscallConn(); err == nil {
			return &visited{File: f, raw: raw, size: size, absent: map[int64][]stretch{}}
		}
	}
	return f
}

func (f *visited) ReadAt(p []byte, position int64) (int, error) {
	if len(p) == 0 || position < 0 || position >= f.size {
		return f.File.ReadAt(p, position)
	}
	f.enter(position/zoneBytes, (min(position+int64(len(p)), f.size)-1)/zoneBytes)
	cached := f.readCached(p[:min(len(p), zoneBytes)], position)
	n, err := f.File.ReadAt(p[cached:], position+int64(cached))
	return cached + n, err
}

// readCached reads as much as needs no wait for the disk, and nothing at any failure. Since
// it cannot block, it does not tell Go's scheduler, which takes a long copy for a blocked call
// and hands the work to another thread. That often leaves a core idle for milliseconds.
func (f *visited) readCached(p []byte, position int64) (n int) {
	_ = f.raw.Control(func(fd uintptr) {
		into := unix.Iovec{Base: &p[0]}
		into.SetLen(len(p))
		got, _, errno := unix.RawSyscall6(unix.SYS_PREADV2, fd, uintptr(unsafe.Pointer(&into)), 1, uintptr(position), uintptr(position>>32), unix.RWF_NOWAIT)
		if errno == 0 {
			n = int(got)
		}
	})
	return n
}

// enter prepares for a read of the zones from first to last.
func (f *visited) enter(first, last int64) {
	if ready := f.ready.Load(); ready != nil && first == last && slices.Contains(*ready, first) {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.recent = slices.DeleteFunc(f.recent, func(zone int64) bool { return first <= zone && zone <= last })
	for len(f.recent) >= zonesKept {
		f.drop(f.recent[0])
		f.recent = slices.Delete(f.recent, 0, 1)
	}
	for zone := first; zone <= last+zonesAhead && zone*zoneBytes < f.size; zone++ {
		if _, noted := f.absent[zone]; !noted {
			_ = f.raw.Control(func(fd uintptr) { f.absent[zone] = uncached(fd, zone*zoneBytes, min(zoneBytes, f.size-zone*zoneBytes)) })
		}
		if zone <= last {
			f.recent = append(f.recent, zone)
		}
	}
	f.ready.Store(new(slices.Clone(f.recent[max(len(f.recent)-2, 0):])))
}

func (f *visited) drop(zone int64) {
	for _, s := range f.absent[zone] {
		_ = f.raw.Control(func(fd uintptr) {
			for pause := 50 * time.Microsecond; pause < longestPause && arriving(fd, s); pause *= 2 {
				time.Sleep(pause)
			}
			_ = unix.Fadvise(int(fd), s.position, s.length, unix.FADV_DONTNEED)
		})
	}
	delete(f.absent, zone)
}

func (f *visited) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for zone := range f.absent {
		f.drop(zone)
	}
	return f.File.Close()
}

// arriving reports whether the kernel is still reading some of a stretch ahead. It drops no such page.
// Only Linux 6.5 and later tell.
func arriving(fd uintptr, s stretch) bool {
	var count unix.Cachestat_t // unlike uncached, this counts a page as soon as it is asked for
	if unix.Cachestat(uint(fd), &unix.CachestatRange{Off: uint64(s.position), Len: uint64(s.length)}, &count, 0) != nil || count.Cache == 0 {
		return false
	}
	there := s.length
	for _, not := range uncached(fd, s.position, s.length) {
		there -= not.length
	}
	return int64(count.Cache)*int64(os.Getpagesize()) > there
}

// uncached lists the pages of a zone that are not in the page cache. It lists none if it
// cannot tell, and the kernel tells only root, the file's owner, and those who may write it.
// The mapping cannot be touched, so a file that shrinks does no harm.
func uncached(fd uintptr, position, length int64) (absent []stretch) {
	page := int64(os.Getpagesize())
	pages := (length + page - 1) / page
	var count unix.Cachestat_t // from Linux 6.5 on, a cheaper way to learn that all are there
	if unix.Cachestat(uint(fd), &unix.CachestatRange{Off: uint64(position), Len: uint64(length)}, &count, 0) == nil && count.Cache == uint64(pages) {
		return nil
	}
	mapped, err := unix.MmapPtr(int(fd), position, nil, uintptr(length), unix.PROT_NONE, unix.MAP_SHARED)
	if err != nil {
		return nil
	}
	defer func() { _ = unix.MunmapPtr(mapped, uintptr(length)) }()
	var states [zoneBytes / 4096]byte // no page is smaller
	if _, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(mapped), uintptr(length), uintptr(unsafe.Pointer(&states))); errno != 0 {
		return nil
	}
	for rest := states[:pages]; ; {
		cached := bytes.IndexByte(rest, 0)
		if cached < 0 {
			return absent
		}
		run := len(rest[cached:]) - len(bytes.TrimLeft(rest[cached:], "\x00"))
		absent = append(absent, stretch{position + int64(cached)*page, int64(run) * page})
		rest, position = rest[cached+run:], position+int64(cached+run)*page
	}
}
