package segfile

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// oddLog is small batches, enough for workers, among which a few are not like the rest.
func oddLog(t *testing.T, random *rand.Rand) (log []byte, end int64) {
	epoch, value := int32(0), make([]byte, 3000)
	for len(log) < 5*spanBytes {
		b := batch.New(end, batch.None, batch.Record{Offset: end, Value: value[:200+random.IntN(400)]})
		odd := random.IntN(8000)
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
		switch batch.Assign(data, end, epoch); {
		case len(log) < 4*spanBytes: // a reader takes nothing at once after a gap
		case odd < 12:
			data[random.IntN(len(data))] ^= 1
		case odd < 16:
			batch.Assign(data, end+int64(odd)-14, epoch)
		}
		log, end = append(log, data...), end+1
	}
	return log, end
}

func TestAlikeGivesWhatNextWould(t *testing.T) {
	for seed := range uint64(6) {
		log, end := oddLog(t, rand.New(rand.NewPCG(seed, 1)))
		ref := []Ref{{}, {Ceiling: end / 2}, {Base: scan.UnknownBase, Ceiling: math.MaxInt64}}[seed%3]
		skim := func(workers int) (all []scan.Item, atOnce int, r *Reader) {
			r = (&File{Ref: ref, Log: bytes.NewReader(log), Size: int64(len(log))}).Skim(scan.Options{Workers: workers})
			defer r.Close()
			for r.Next() {
				all = append(all, *r.Item())
				run := r.Alike()
				for _, it := range run {
					if it.LeaderEpoch != all[len(all)-1].LeaderEpoch || it.Attributes.Has(batch.Transactional) || ref.Ceiling > 0 && it.LastOffset >= ref.Ceiling {
						t.Fatalf("seed %d: %+v is not like the batch before", seed, it)
					}
				}
				all, atOnce = append(all, run...), atOnce+len(run)
			}
			r.catchUp()
			fixture.Must(t, r.Err())
			return all, atOnce, r
		}
		want, none, one := skim(1)
		got, many, two := skim(2)
		if none != 0 || many < len(want)/4 {
			t.Fatalf("seed %d: of %d batches, %d came at once without workers and %d with", seed, len(want), none, many)
		}
		state := func(r *Reader) [5]int64 {
			return [5]int64{r.next, int64(r.epoch), int64(r.gaps), r.aligned, int64(r.ranges)}
		}
		if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(two.survey, one.survey) || state(two) != state(one) || two.amiss != one.amiss {
			t.Errorf("seed %d: the items, the survey or the reader differ", seed)
		}
	}
}
