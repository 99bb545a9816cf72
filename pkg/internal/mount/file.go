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
	mostAtOnce                         = 4 // blocks in a request, each of which costs a store some work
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
	users    atomic.Int32 // the file while it keeps it, the fetch, and readers
}

// spare holds the memory of blocks that are done with. Making it anew costs as much as the fetch.
var spare = sync.Pool{New: func() any { return new([blockBytes]byte) }}

func (p *piece) use() *piece {
	p.users.Add(1)
	return p
}

func (p *piece) release() {
	if p.users.Add(-1) == 0 && cap(p.data) == blockBytes {
		spare.Put((*[blockBytes]byte)(p.data[:blockBytes]))
	}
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
		from.release()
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
		return f.block(number, before/blockBytes).use()
	}
	if !f.page.holds(position) {
		start := position - position%pageBytes
		f.page = f.piece(start, make([]byte, max(f.end-start, pageBytes)))
		f.request(f.page)
	}
	return f.page.use()
}

// block gives a block, and has up to so many after it fetched.
func (f *remoteFile) block(number, ahead int64) *piece {
	if f.blocks == nil {
		f.blocks = map[int64]*piece{}
		passes.Add(1)
	}
	share := min(max(allBlocks/passes.Load(), leastBlocks), mostBlocks)
	ahead = min(ahead, share/2)
	for i := number; i <= number+ahead; i++ {
		f.start(i, min(ahead/4+1, mostAtOnce))
	}
	for int64(len(f.blocks)) > share {
		distance := func(i int64) int64 { return max(i-number, 2*(number-i)) } // rather keep what is ahead
		farthest := slices.MaxFunc(slices.Collect(maps.Keys(f.blocks)), func(a, b int64) int { return int(distance(a) - distance(b)) })
		f.blocks[farthest].release()
		delete(f.blocks, farthest)
	}
	return f.blocks[number]
}

// start has one request fetch up to so many blocks, as far as the file lacks them.
func (f *remoteFile) start(first, most int64) {
	var run []*piece
	for i := first; i < first+most && i*blockBytes < f.info.Size && f.blocks[i] == nil; i++ {
		f.blocks[i] = f.piece(i*blockBytes, spare.Get().(*[blockBytes]byte)[:])
		run = append(run, f.blocks[i].use())
	}
	if run == nil {
		return
	}
	wait := f.request(run...)
	go func() {
		_ = wait() // whoever reads a block gets the failure
		for _, b := range run {
			b.release()
		}
	}()
}

func (f *remoteFile) piece(position int64, data []byte) *piece {
	return (&piece{position: position, data: data[:min(int64(len(data)), f.info.Size-position)]}).use()
}

// request has adjacent pieces fetched at the first wait for one of them.
func (f *remoteFile) request(run ...*piece) (wait func() error) {
	position, parts := run[0].position, make([][]byte, len(run))
	wait = sync.OnceValue(func() error {
		_, err := call(f.server, func(protocol) (struct{}, error) { return struct{}{}, f.from.fetch(parts, position) })
		if err != nil && !errors.As(err, new(lost)) {
			return fmt.Errorf("%s%s: position %d: %s", f.server.root, f.name, position, err.Error()) // not wrapped: see lost
		}
		return err
	})
	for i, p := range run {
		parts[i], p.wait = p.data, wait
	}
	return wait
}

func (f *remoteFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.blocks != nil {
		passes.Add(-1)
	}
	for _, b := range f.blocks {
		b.release()
	}
	f.blocks, f.page = nil, nil
	return f.from.Close()
}
