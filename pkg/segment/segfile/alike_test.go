package segfile

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// field changes four bytes of a batch, and makes its checksum hold.
func field(at int, value int32) func([]byte) {
	return func(data []byte) {
		binary.BigEndian.PutUint32(data[at:], uint32(value))
		binary.BigEndian.PutUint32(data[17:], crc32.Checksum(data[scan.Unchecked:], crc32.MakeTable(crc32.Castagnoli)))
	}
}

var faults = map[string]func(data []byte){
	"value":    func(data []byte) { data[len(data)-9] ^= 1 },
	"length":   func(data []byte) { data[11] ^= 1 },
	"magic":    func(data []byte) { data[16] = 3 },
	"offset":   func(data []byte) { data[7] ^= 1 },
	"epoch":    func(data []byte) { data[13] ^= 1 },
	"count":    field(57, -1),
	"records":  field(57, 2),
	"backward": field(23, -1),
}

// oddLog is small batches, enough for workers, among which a few are not like the rest.
// The fault comes late, since a reader takes nothing at once after a gap.
func oddLog(t *testing.T, random *rand.Rand, fault func([]byte)) (log []byte, end int64) {
	epoch, value := int32(0), make([]byte, 3000)
	for len(log) < 5*spanBytes {
		b := batch.New(end, batch.None, batch.Record{Offset: end, Timestamp: random.Int64N(1000), Value: value[:200+random.IntN(400)]})
		odd := random.IntN(8000)
		if len(log) > 7*spanBytes/2 { // calm, so that the fault lies among briefs
			odd = max(odd, 4)
		}
		switch odd {
		case 0:
			epoch++
		case 1:
			b = fixture.Transactional(7, end, 1)
		case 2:
			b = fixture.Marker(7, end, batch.Abort)
		case 3:
			b.Records[0].Value = value
		}
		data := fixture.Encode(t, b)
		if batch.Assign(data, end, epoch); len(log) > 4*spanBytes && fault != nil && odd >= 7990 {
			fault(data)
			fault = nil
		}
		log, end = append(log, data...), end+1
	}
	return log, end
}

// gist is what a scan.Brief tells of an item, or takes for granted.
type gist struct {
	scan.Brief
	position, first int64
	epoch           int32
	kind            scan.Kind
	transactional   bool
}

func gistOf(it *scan.Item) gist {
	brief := scan.Brief{LastOffset: it.LastOffset, MaxTimestamp: it.MaxTimestamp, Length: int32(it.Length), Count: it.Count}
	return gist{brief, it.Position, it.BaseOffset, it.LeaderEpoch, it.Kind, it.Attributes.Has(batch.Transactional)}
}

func TestAlikeGivesWhatNextWould(t *testing.T) {
	briefs := 0 // in any one run, the workers may have listed all before the reader asks for any
	for name, fault := range faults {
		seed := uint64(crc32.ChecksumIEEE([]byte(name)))
		log, end := oddLog(t, rand.New(rand.NewPCG(seed, 1)), fault)
		for i, ref := range []Ref{{}, {Ceiling: end * 2 / 3}, {Base: scan.UnknownBase, Ceiling: math.MaxInt64}} {
			skim := func(workers int) (all []gist, whole map[int]scan.Item, r *Reader) {
				r = (&File{Ref: ref, Log: bytes.NewReader(log), Size: int64(len(log))}).Skim(scan.Options{Workers: workers, Deep: i == 2})
				defer r.Close()
				for whole = map[int]scan.Item{}; r.Next(); whole[len(all)] = *r.Item() {
					all = append(all, gistOf(r.Item()))
					for _, b := range r.Alike() {
						before := all[len(all)-1]
						all = append(all, gist{Brief: b, position: before.position + int64(before.Length), first: before.LastOffset + 1, epoch: before.epoch})
					}
				}
				r.catchUp()
				fixture.Must(t, r.Err())
				return all, whole, r
			}
			want, every, one := skim(1)
			got, some, two := skim(2)
			if briefs += len(got) - len(some); len(every) != len(want) {
				t.Fatalf("%s, %d: of %d batches, only %d came singly without workers", name, i, len(want), len(every))
			}
			for n, it := range some {
				if !reflect.DeepEqual(it, every[n]) {
					t.Fatalf("%s, %d: the current item is %+v, want %+v", name, i, it, every[n])
				}
			}
			state := func(r *Reader) [5]int64 {
				return [5]int64{r.next, int64(r.epoch), int64(r.gaps), r.aligned, int64(r.ranges)}
			}
			if !slices.Equal(got, want) || !reflect.DeepEqual(two.survey, one.survey) || state(two) != state(one) || two.amiss != one.amiss {
				t.Errorf("%s, %d: the items, the survey or the reader differ", name, i)
			}
		}
	}
	if briefs < 20_000 {
		t.Errorf("only %d batches came as briefs", briefs)
	}
}
