package journal

import (
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/plan"
)

// A broker only appends to a log, cuts it or swaps it whole, so the size and
// both ends tell whether one has changed, at a cost that terabytes allow.
const (
	digestWhole = 256 << 10 // up to this size all of a file is summed
	digestEnd   = 32 << 10
)

type digest struct {
	Size int64  `json:"size"`
	CRC  uint32 `json:"crc"`
	// ModTime vouches for the middle of a large log that the run did not touch.
	ModTime time.Time `json:"mod_time,omitzero"`
}

func (d digest) same(other digest) bool { return d.Size == other.Size && d.CRC == other.CRC }

// digests maps the names of logs to their digests.
type digests map[string]digest

func (ds digests) check() error {
	for name := range ds {
		if !plain(name) {
			return fmt.Errorf("%q is not the name of a log", name)
		}
	}
	return nil
}

var digestBuffers = sync.Pool{New: func() any { return new([digestEnd]byte) }}

func digestOf(c plan.Content, whole bool) (digest, error) {
	size := c.Size()
	if size > digestWhole && !whole {
		c = c.Splice(plan.Edit{Position: digestEnd, Length: size - 2*digestEnd})
	}
	r, sum, buffer := c.Open(), crc32.NewIEEE(), digestBuffers.Get().(*[digestEnd]byte)
	defer r.Close()
	defer digestBuffers.Put(buffer)
	_, err := io.CopyBuffer(sum, io.NewSectionReader(r, 0, c.Size()), buffer[:])
	return digest{Size: size, CRC: sum.Sum32()}, err
}

func digestFile(path string, whole bool) (digest, error) {
	info, err := vfs.Host.Lstat(path)
	if err != nil {
		return digest{}, err
	}
	d, err := digestOf(plan.Range(vfs.Host, path, 0, info.Size), whole)
	if info.Size > digestWhole && !whole {
		d.ModTime = info.ModTime
	}
	return d, err
}

// digestLogs digests a partition's segments, and those of others that exist.
func digestLogs(dir string, others ...digests) (digests, error) {
	listing, err := list(dir)
	if err != nil {
		return nil, err
	}
	ds := digests{}
	for _, base := range listing.Segments {
		ds[layout.Name(base, layout.Log)] = digest{}
	}
	for _, other := range others {
		for name := range other {
			if listing.Has(name) {
				ds[name] = digest{}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(ds)) {
		if ds[name], err = digestFile(filepath.Join(dir, name), false); err != nil {
			return nil, err
		}
	}
	return ds, nil
}

// stranger names a log that is in none of the given states; "" if there is none.
func (ds digests) stranger(states ...digests) string {
	names := map[string]bool{}
	for _, state := range append(states, ds) {
		for name := range state {
			names[name] = true
		}
	}
	first := ""
	for name := range names {
		now, exists := ds[name]
		known := false
		for _, state := range states {
			then, existed := state[name]
			known = known || exists == existed && now.same(then)
		}
		if !known && (first == "" || name < first) {
			first = name
		}
	}
	return first
}
