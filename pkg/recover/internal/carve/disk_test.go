package carve_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"logtool/pkg/segment/batch"
)

const page = 4096

// style is how one producer fills the partitions of a topic.
type style struct {
	topic     string
	producer  int64
	size      int  // of every batch, which has one record; 0 for any
	padded    bool // values end alike
	nests     bool // values are batches
	commits   bool
	compacted bool
}

// disk is partitions that all count from 0, and the files that a broker made of them.
type disk struct {
	*rand.Rand
	t      *testing.T
	owners map[string][]string // of each batch, by its bytes
	files  map[string][][]byte // of each partition
	// Of the batches that lie whole on the last image: where, and which start or end at an offset.
	places map[string][]int
	edges  map[int64][]string
}

func newDisk(t *testing.T, seed uint64, styles ...style) *disk {
	d := &disk{Rand: rand.New(rand.NewPCG(seed, 1)), t: t, owners: map[string][]string{}, files: map[string][][]byte{}}
	for _, s := range styles {
		for number := range 3 {
			d.fill(fmt.Sprintf("%s-%d", s.topic, number), s)
		}
	}
	return d
}

func (d *disk) noise(n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(d.Uint32())
	}
	return data
}

func (d *disk) encode(b batch.Batch) []byte {
	data, err := b.Encode(nil)
	if err != nil {
		d.t.Fatal(err)
	}
	return data
}

func (d *disk) fill(name string, s style) {
	var file []byte
	var offset int64
	var sequence int32
	for i := int64(0); len(d.files[name]) < 4; i++ {
		b := d.batch(name, s, offset, 1_700_000_000_000+int64(60_000*len(d.files[name])+len(file)))
		b.LeaderEpoch, b.ProducerID = int32(i/50), s.producer
		if s.producer >= 0 {
			b.ProducerEpoch, b.BaseSequence = 0, sequence
		}
		if s.commits && i%3 == 2 {
			b.Attributes, b.BaseSequence, b.LastOffset = batch.Control|batch.Transactional, -1, offset
			b.Records = []batch.Record{{Offset: offset, Timestamp: b.Records[0].Timestamp + 1e9, Key: []byte{0, 0, 0, 1}, Value: make([]byte, 6)}}
		} else {
			sequence += int32(len(b.Records))
		}
		data := d.encode(b)
		if offset += int64(len(b.Records)); s.compacted && d.IntN(3) == 0 {
			continue
		}
		d.owners[string(data)] = append(d.owners[string(data)], name)
		if file = append(file, data...); len(file) > 60_000 {
			d.files[name], file = append(d.files[name], file), nil
		}
	}
}

func (d *disk) batch(name string, s style, offset, time int64) batch.Batch {
	if s.size > 0 {
		value := d.noise(s.size - batch.HeaderSize - len(name) - 9)
		if s.padded {
			copy(value[8:], bytes.Repeat([]byte("x"), s.size))
		}
		return batch.New(offset, batch.None, batch.Record{Timestamp: time, Key: []byte(name), Value: value})
	}
	records, codec := make([]batch.Record, 1+d.IntN(6)), batch.Codec(d.IntN(5))
	for i := range records {
		records[i] = batch.Record{Timestamp: time, Key: []byte(name), Value: d.noise(d.IntN(300 + 300*int(name[len(name)-1]%4) + 100*int(name[0]%2)))}
		if s.nests { // they could be this log's next
			inner := d.batch("inner", style{}, offset+int64(len(records)), time)
			inner.ProducerID, inner.Records = s.producer, inner.Records[:1]
			records[i].Value, codec = d.encode(inner), batch.None
		}
	}
	return batch.New(offset, codec, records...)
}

// image lays the files out in extents, some of them twice, among other data. The
// partitions' extents come in turns, or in any order. A share of them is overwritten.
func (d *disk) image(lost float64) []byte {
	type extent struct {
		turn int
		data []byte
	}
	var extents []extent
	inTurns, pages := d.IntN(2) == 0, 2+d.IntN(4)
	for _, name := range slices.Sorted(maps.Keys(d.files)) {
		files, turn := d.files[name], 0
		twice := files[d.IntN(len(files))]
		for _, file := range append(slices.Clone(files), twice[:len(twice)>>d.IntN(2)]) {
			for file = append(slices.Clone(file), make([]byte, -len(file)&(page-1))...); len(file) > 0; turn++ {
				if !inTurns {
					pages, turn = 2+d.IntN(6), d.IntN(1000)
				}
				e := extent{turn, file[:min(len(file), pages*page)]}
				if file = file[len(e.data):]; d.Float64() < lost {
					e.data = d.noise(len(e.data))
				}
				extents = append(extents, e)
			}
		}
	}
	d.Shuffle(len(extents), func(i, j int) { extents[i], extents[j] = extents[j], extents[i] })
	slices.SortStableFunc(extents, func(a, b extent) int { return a.turn - b.turn })
	image := make([]byte, 0, 3<<20)
	for _, e := range extents {
		image = append(image, e.data...)
		if d.IntN(8) == 0 {
			image = append(image, [][]byte{d.noise(page), make([]byte, page)}[d.IntN(2)]...)
		}
	}
	d.lay(image)
	return image
}

// lay notes where on an image batches lie whole.
func (d *disk) lay(image []byte) {
	const magicAt = 16
	d.places, d.edges = map[string][]int{}, map[int64][]string{}
	var h batch.Header
	for at := 0; at+magicAt < len(image); at++ {
		if image[at+magicAt] != 2 || h.Parse(image[at:]) != nil || h.Size > int64(len(image)-at) {
			continue
		}
		if data := image[at:][:h.Size]; d.owners[string(data)] != nil {
			b := string(data)
			d.places[b] = append(d.places[b], at)
			for _, edge := range []int64{h.BaseOffset, h.LastOffset + 1} {
				d.edges[edge] = append(d.edges[edge], b)
			}
		}
	}
}

// seamless reports whether nothing shows that two batches are of two partitions: they lie
// back to back and follow on, and the true neighbour of each is overwritten.
func (d *disk) seamless(a, b string) bool {
	header := func(data string) (h batch.Header) {
		_ = h.Parse([]byte(data)) // the disk encoded it
		return h
	}
	edge := header(b).BaseOffset
	adjoins := slices.ContainsFunc(d.places[a], func(at int) bool { return slices.Contains(d.places[b], at+len(a)) })
	if header(a).LastOffset+1 != edge || header(a).ProducerID != header(b).ProducerID || !adjoins {
		return false
	}
	return !slices.ContainsFunc(d.edges[edge], func(other string) bool {
		if header(other).BaseOffset == edge {
			return slices.Equal(d.owners[other], d.owners[a])
		}
		return slices.Equal(d.owners[other], d.owners[b])
	})
}
