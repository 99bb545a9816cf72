package release

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// world is a state in the making: a broker's log directory in log/, one
// partition to harm there, and a sound copy of that in replica/. It edits bytes
// without logtool's help, so that no change to logtool changes a state.
type world struct {
	files tree
	dir   string // the partition
}

var fixtures = map[string]tree{}

// newWorld takes a partition such as "clean/txn-0" with its log directory.
func newWorld(t *testing.T, partition string) *world {
	from, name, _ := strings.Cut(partition, "/")
	if fixtures[from] == nil {
		fixtures[from] = readTree(t, filepath.Join(testdata, from))
	}
	w := &world{tree{"log/": nil, "replica/": nil, "spare/": nil}, "log/" + name}
	for file, data := range fixtures[from] {
		if w.files["log/"+file] = data; strings.HasPrefix(file, name+"/") {
			w.files["replica/"+file] = data
		}
	}
	return w
}

func (w *world) at(dir string) *world { return &world{w.files, dir} }
func (w *world) replica() *world      { return w.at("replica/" + path.Base(w.dir)) }
func (w *world) in(name string) string {
	return w.dir + "/" + name
}

// pick takes the nth of a list; a negative n counts from the end.
func pick[T any](list []T, n int) T { return list[(n+len(list))%len(list)] }

// all lists the partition's files that end so.
func (w *world) all(suffix string) (names []string) {
	for name := range w.files {
		if path.Dir(name) == w.dir && strings.HasSuffix(name, suffix) && !strings.HasSuffix(name, "/") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (w *world) log(n int) string { return pick(w.all(".log"), n) }

func (w *world) file(n int, suffix string) string {
	return strings.TrimSuffix(w.log(n), ".log") + suffix
}

// edit gives a file's bytes, to be changed in place.
func (w *world) edit(name string) []byte {
	w.files[name] = slices.Clone(w.files[name])
	return w.files[name]
}

func split(log []byte) (batches [][]byte) {
	for len(log) > 0 {
		size := 12 + binary.BigEndian.Uint32(log[8:])
		batches, log = append(batches, log[:size]), log[size:]
	}
	return batches
}

// batches gives those of segment n, to be changed in place.
func (w *world) batches(n int) [][]byte { return split(w.edit(w.log(n))) }

// harm changes one byte of batch b of segment n.
func (w *world) harm(n, b, at int, mask byte) { pick(w.batches(n), b)[at] ^= mask }

func (w *world) xor(name string, at int, mask byte) {
	data := w.edit(name)
	data[(at+len(data))%len(data)] ^= mask
}

func (w *world) resize(name string, by int) {
	data := make([]byte, len(w.files[name])+by)
	copy(data, w.files[name])
	w.files[name] = data
}

func (w *world) write(name, text string) { w.files[name] = []byte(text) }
func (w *world) extend(name, text string) {
	w.write(name, string(w.files[name])+text)
}

func (w *world) remove(names ...string) {
	maps.DeleteFunc(w.files, func(name string, _ []byte) bool { return slices.Contains(names, name) })
}

func (w *world) rename(from, to string) {
	w.files[to] = w.files[from]
	w.remove(from)
}

func (w *world) setLine(checkpoint, line string) {
	w.write("log/"+checkpoint+"-offset-checkpoint", "0\n1\n"+line+"\n")
}

// Positions in a batch of format 2.
const (
	attributesAt = 21
	deltaAt      = 23
	firstTimeAt  = 27
	maxTimeAt    = 35
	producerAt   = 43
)

func put(b []byte, at int, n uint64) { binary.BigEndian.PutUint64(b[at:], n) }

// seal makes a batch's checksum right.
func seal(b []byte) {
	binary.BigEndian.PutUint32(b[17:], crc32.Checksum(b[attributesAt:], crc32.MakeTable(crc32.Castagnoli)))
}

// repeat appends the log's last batch again, at the next offsets and changed.
func (w *world) repeat(change func(b []byte)) {
	b := slices.Clone(pick(w.batches(-1), -1))
	put(b, 0, binary.BigEndian.Uint64(b)+uint64(binary.BigEndian.Uint32(b[deltaAt:]))+1)
	change(b)
	seal(b)
	w.extend(w.log(-1), string(b))
}

// shift moves a batch in time, so that it starts at ms.
func shift(b []byte, ms uint64) {
	put(b, maxTimeAt, binary.BigEndian.Uint64(b[maxTimeAt:])-binary.BigEndian.Uint64(b[firstTimeAt:])+ms)
	put(b, firstTimeAt, ms)
}

// compact leaves the first two segments as a broker does half way through swapping them.
func (w *world) compact(deleted bool) (swap string) {
	first, second := w.log(0), w.log(1)
	w.files[first+".swap"] = slices.Concat(w.files[first], w.files[second])
	if deleted {
		w.rename(first, first+".deleted")
		w.rename(second, second+".deleted")
	}
	return first + ".swap"
}

// startOver leaves one empty segment, far ahead.
func (w *world) startOver() {
	w.remove(slices.DeleteFunc(w.all(""), func(name string) bool { return path.Base(name)[0] != '0' })...)
	for _, suffix := range []string{".log", ".index", ".timeindex"} {
		w.write(w.in("00000000000000099999"+suffix), "")
	}
}

// hide damages the middle of a neighbour's active segment, which the marker hides from a broker.
func (w *world) hide() { w.at("log/orders-1").harm(-1, 1, 70, 0xff) }
