package batch_test

import (
	"bytes"
	"testing"

	"logtool/pkg/segment/batch"
)

func TestSetProducerNeitherBreaksNorMendsAChecksum(t *testing.T) {
	for _, size := range []int{0, 4000, 4096, 100_000} {
		b := batch.New(3, batch.None, batch.Record{Offset: 3, Value: bytes.Repeat([]byte{7}, size)})
		data, _ := b.Encode(nil)
		b.ProducerID = 1<<50 + 9
		want, err := b.Encode(nil)
		damaged := bytes.Clone(data)
		damaged[len(data)-1] ^= 1
		batch.SetProducer(data[:batch.HeaderSize], b.ProducerID)
		batch.SetProducer(damaged, b.ProducerID)
		if err != nil || !bytes.Equal(data, want) || new(batch.Header).Verify(damaged) == nil {
			t.Errorf("with a value of %d bytes the header is %x, want %x (%v)", size, data[:batch.HeaderSize], want[:batch.HeaderSize], err)
		}
	}
}
