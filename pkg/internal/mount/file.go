package mount

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"logtool/pkg/internal/source"
)

const (
	pageBytes  = 4 << 10  // the least that is fetched: a search in an index ends within one
	bulkBytes  = 64 << 10 // a read so long, or so near the last, is part of a pass over the file
	blockBytes = 1 << 20
	// A file keeps a share of allBlocks, half of them ahead of the reader.
	allBlocks, leastBlocks, mostBlocks = 48, 6, 32
)

// passes counts the files that hold blocks.
var passes atomic.Int64

// remoteFile is a file on a server, of the size that it had when it was opened. A
// reader that hops about fetches what it reads. One that makes a pass over it has
// the blocks ahead fetched side by side, more of them the longer it goes on.
type remoteFile struct {
	server *server
	name   string
	from   fetcher
	info   source.Info

	mu        sync.Mutex
	pass, end int64 // how much the pass has read, and where the last read ended
	page      *piece
	blocks    map[int64]*piece // by number
}

// piece is a range that has been asked for.
type piece struct {
	position int64
	data     []byte
	wait     func() error
}

func (p *piece) holds(position int64) bool {
	return p != nil && p.position <= position && position < p.position+int64(len(p.data))
}

func (f *remoteFile) Stat() (source.Info, error) { return f.info, nil }

func (f *remoteFile) ReadAt(p []byte, position int64) (n int, err error) {
	if position < 0 {
		return 0, fmt.Errorf("%s%s: position %d is negative", f.server.root, f.name, position)
	}
	for n < len(p) {
		at := position + int64(n)
		if at >= f.info.Size {
			return n, io.EOF
		}
		from := f.pieceAt(at, min(int64(len(p)-n), blockBytes))
		if err := from.wait(); err != nil {
			return n, err
		}
		n += copy(p[n:], from.data[at-from.position:])
	}
	return n, nil
}

func (f *remoteFile) pieceAt(position, length int64) *piece {
	f.mu.Lock()
	defer f.mu.Unlock()
	number, before := position/blockBytes, f.pass
	if length >= bulkBytes || f.blocks[number] != nil || position >= f.end && position < f.end+bulkBytes {
		f.pass += length
	} else {
		f.pass, before = f.pass/2, 0
	}
	if f.end = position + length; before >= blockBytes || f.blocks[number] != nil {
		return f.block(number, before/blockBytes)
	}
	if !f.page.holds(position) {
		start := position - position%pageBytes
		f.page = f.request(start, max(f.end-start, pageBytes))
	}
	return f.page
}

// block gives a block, and has up to so many after it fetched.
func (f *remoteFile) block(number, ahead int64) *piece {
	if f.blocks == nil {
		f.blocks = map[int64]*piece{}
		passes.Add(1)
	}
	share := min(max(allBlocks/passes.Load(), leastBlocks), mostBlocks)
	for i := number; i <= number+min(ahead, share/2) && i*blockBytes < f.info.Size; i++ {
		if f.blocks[i] == nil {
			b := f.request(i*blockBytes, blockBytes)
			f.blocks[i] = b
			go b.wait() //nolint:errcheck // whoever reads the block gets the failure
		}
	}
	for int64(len(f.blocks)) > share {
		distance := func(i int64) int64 { return max(i-number, number-i) }
		delete(f.blocks, slices.MaxFunc(slices.Collect(maps.Keys(f.blocks)), func(a, b int64) int { return int(distance(a) - distance(b)) }))
	}
	return f.blocks[number]
}

// request is fetched at the first wait.
func (f *remoteFile) request(position, length int64) *piece {
	data := make([]byte, min(length, f.info.Size-position))
	return &piece{position, data, sync.OnceValue(func() error {
		_, err := call(f.server, func(protocol) (struct{}, error) { return struct{}{}, f.from.fetch(data, position) })
		if err != nil && !errors.As(err, new(lost)) {
			return fmt.Errorf("%s%s: position %d: %s", f.server.root, f.name, position, err.Error()) // not wrapped: see lost
		}
		return err
	})}
}

func (f *remoteFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.blocks != nil {
		passes.Add(-1)
	}
	f.blocks, f.page = nil, nil
	return f.from.Close()
}
