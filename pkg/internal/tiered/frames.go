package tiered

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"sync"

	"github.com/klauspost/compress/zstd"

	"logtool/pkg/internal/source"
)

const (
	maxFrame   = 64 << 20 // stored or unpacked
	maxFrames  = 1 << 20
	keptFrames = 2
)

var frameMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}

var decoder = sync.OnceValue(func() *zstd.Decoder {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxFrame)) // the option is valid
	return d
})

// frame is where a zstd frame ends: in its object, and in the log.
type frame struct{ stored, plain int64 }

// chunkIndex is a manifest's list of frames.
type chunkIndex struct {
	OriginalChunkSize, OriginalFileSize int64
	// TransformedChunks is itself a frame. It holds a count; if that is above one,
	// a base, a width and all sizes but the last as so many bytes above the base; and the last size.
	TransformedChunks []byte
}

// frames is nil if the list is absent or makes no sense.
func (c chunkIndex) frames() (frames []frame) {
	data, err := decoder().DecodeAll(c.TransformedChunks, nil)
	if err != nil || len(data) < 8 || c.OriginalChunkSize <= 0 || c.OriginalChunkSize > maxFrame {
		return nil
	}
	count, sizes := int32At(data, 0), []int64{}
	if count < 1 || count > maxFrames || (c.OriginalFileSize+c.OriginalChunkSize-1)/c.OriginalChunkSize != count {
		return nil
	}
	if count > 1 {
		if len(data) < 13 || data[8] < 1 || data[8] > 4 || int64(len(data)) != 13+(count-1)*int64(data[8]) {
			return nil
		}
		for value := range slices.Chunk(data[9:len(data)-4], int(data[8])) {
			sizes = append(sizes, int32At(data, 4)+int32At(append(make([]byte, 4-len(value)), value...), 0))
		}
	}
	frames = []frame{{}}
	for i, size := range append(sizes, int32At(data, len(data)-4)) {
		if size <= 0 || size > maxFrame {
			return nil
		}
		frames = append(frames, frame{frames[i].stored + size, min(frames[i].plain+c.OriginalChunkSize, c.OriginalFileSize)})
	}
	return frames
}

// findFrames follows the frames' own headers.
func findFrames(o object, path string) ([]frame, error) {
	r, err := o.open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	frames := []frame{{}}
	for last := frames[0]; last.stored < o.size; frames = append(frames, last) {
		next, err := frameAt(r, path, last.stored, o.size)
		if err == nil && len(frames) > maxFrames {
			err = fmt.Errorf("it has more than %d frames", maxFrames)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: the zstd frame at position %d: %w", path, last.stored, err)
		}
		last = frame{next.stored, last.plain + next.plain}
	}
	return frames, nil
}

var errLarge = fmt.Errorf("it is past the limit of %d bytes; unpack the object with zstd -d", maxFrame)

func frameAt(r io.ReaderAt, path string, start, size int64) (frame, error) {
	var h zstd.Header
	head, err := source.ReadRange(r, path, start, min(zstd.HeaderMaxSize, size-start))
	if err == nil {
		err = h.Decode(head)
	}
	at := start + int64(h.HeaderSize) + int64(h.SkippableSize)
	for last := h.Skippable; !last && err == nil && at-start <= maxFrame; {
		if head, err = source.ReadRange(r, path, at, 3); len(head) < 3 {
			at = size + 1
			break
		}
		const repeated = 1 // a block of one byte
		block := int64(binary.LittleEndian.Uint32(append(head, 0)))
		if at, last = at+3+block>>3, block&1 == 1; block>>1&3 == repeated {
			at += 1 - block>>3
		}
	}
	if h.HasCheckSum {
		at += 4
	}
	switch {
	case err != nil:
		return frame{}, errors.New(err.Error()) // an early end must not pass for the log's
	case at-start > maxFrame || h.FrameContentSize > maxFrame:
		return frame{}, errLarge
	case h.HasFCS || h.Skippable:
		return frame{at, int64(h.FrameContentSize)}, nil
	}
	data, err := source.ReadRange(r, path, start, at-start)
	if err == nil {
		data, err = decoder().DecodeAll(data, nil)
	}
	return frame{at, int64(len(data))}, err
}

// unpacked is the log that an object of frames holds.
func unpacked(o object, path string, listed chunkIndex) (_ object, err error) {
	frames := listed.frames()
	if frames == nil {
		if frames, err = findFrames(o, path); err != nil {
			return o, err
		}
	}
	return object{frames[len(frames)-1].plain, o.modTime, func() (reader, error) {
		r, err := o.open()
		return &unpacker{reader: r, path: path, frames: frames}, err
	}}, nil
}

// unpacker reads a log from its frames. One that is cut or will not decode reads as
// zeros, which is damage like any other.
type unpacker struct {
	reader
	path   string
	frames []frame

	mu     sync.Mutex
	recent []decoded // the latest first
}

type decoded struct {
	frame int
	data  []byte
}

func (u *unpacker) ReadAt(p []byte, position int64) (n int, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for n < len(p) {
		at := position + int64(n)
		i := sort.Search(len(u.frames), func(i int) bool { return u.frames[i].plain > at })
		if i == len(u.frames) {
			return n, io.EOF
		}
		data, err := u.decode(i)
		if err != nil {
			return n, err
		}
		n += copy(p[n:], data[at-u.frames[i-1].plain:])
	}
	return n, nil
}

func (u *unpacker) decode(i int) ([]byte, error) {
	if at := slices.IndexFunc(u.recent, func(d decoded) bool { return d.frame == i }); at >= 0 {
		return u.recent[at].data, nil
	}
	from, to := u.frames[i-1], u.frames[i]
	packed, err := source.ReadRange(u.reader, u.path, from.stored, to.stored-from.stored)
	if err != nil {
		return nil, err
	}
	size := int(to.plain - from.plain)
	data, fault := decoder().DecodeAll(packed, make([]byte, 0, size))
	if fault != nil || len(data) != size {
		data = make([]byte, size)
	}
	u.recent = slices.Insert(u.recent[:min(len(u.recent), keptFrames-1)], 0, decoded{i, data})
	return data, nil
}
