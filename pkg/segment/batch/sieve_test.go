package batch_test

import (
	"reflect"
	"slices"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/segment/batch"
)

// Every batch that the brokers wrote, of every magic and codec, loses its odd offsets and then all.
func TestSieveKeepsAllElse(t *testing.T) {
	var sieve batch.Sieve
	var d batch.Decoder
	for _, path := range slices.Concat(fixture.Glob(t, fixture.Root(), "clean/*/*.log"), fixture.Glob(t, fixture.Root(), "legacy/*/*.log")) {
		for _, old := range fixture.Split(t, fixture.Read(t, path)) {
			for _, keep := range []func(*batch.Record) bool{func(r *batch.Record) bool { return r.Offset%2 == 0 }, func(*batch.Record) bool { return false }} {
				want, err := d.Decode(old.Data)
				fixture.Must(t, err)
				want.Records = slices.DeleteFunc(want.Records, func(r batch.Record) bool { return !keep(&r) })
				kept, err := sieve.Sift(old.Data, keep)
				fixture.Must(t, err)
				data, err := sieve.Rewrite(0)
				fixture.Must(t, err)
				fixture.Must(t, new(batch.Header).Verify(data))
				fixture.Must(t, d.Check(data))
				got, _ := d.Decode(data)
				if kept != len(want.Records) || kept > 0 && (!reflect.DeepEqual(got.Records, want.Records) || got.Attributes != want.Attributes) || kept == 0 && len(data) != batch.HeaderSize ||
					got.BaseOffset != want.BaseOffset || got.LastOffset != want.LastOffset || got.LeaderEpoch != want.LeaderEpoch ||
					got.ProducerID != want.ProducerID || got.ProducerEpoch != want.ProducerEpoch || got.BaseSequence != want.BaseSequence {
					t.Fatalf("%s: position %d: got %+v, want %+v", path, old.Position, got, want)
				}
			}
		}
	}
}
