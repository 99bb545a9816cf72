package partition_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/partition"
)

// Values have 256 bytes and no key. The time runs from Open to the end of
// Shutdown, which is the one sync unless config has a policy.
func benchmark(b *testing.B, config partition.Config, callers, perCall int) {
	value := make([]byte, 256)
	for i := range value {
		value[i] = 'a' + byte(i*7%26)
	}
	ctx, dir := context.Background(), b.TempDir()
	b.ReportAllocs()
	b.ResetTimer()
	p, err := partition.Open(dir, config)
	fixture.Must(b, err)
	var group sync.WaitGroup
	for caller := range callers {
		group.Go(func() {
			records := make([]partition.Record, perCall)
			for call := caller; call < b.N; call += callers {
				for i := range records {
					records[i] = partition.Record{Timestamp: fixture.Epoch, Value: value}
				}
				var err error
				if perCall == 1 {
					_, err = p.Append(ctx, records[0])
				} else {
					_, err = p.AppendBatch(ctx, records)
				}
				if err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	fixture.Must(b, p.Shutdown(ctx))
	b.StopTimer()
	if p.HighWaterMark() != int64(b.N*perCall) {
		b.Fatalf("the log ends at %d", p.HighWaterMark())
	}
	b.ReportMetric(float64(b.N*perCall)/b.Elapsed().Seconds(), "records/s")
}

func BenchmarkAppend(b *testing.B) {
	for _, callers := range []int{1, 64} {
		b.Run(fmt.Sprint("callers=", callers), func(b *testing.B) { benchmark(b, partition.Config{}, callers, 1) })
	}
}

func BenchmarkAppendBatch(b *testing.B) { benchmark(b, partition.Config{}, 1, 1024) }

func BenchmarkSyncEveryAppend(b *testing.B) {
	for _, callers := range []int{1, 64} {
		b.Run(fmt.Sprint("callers=", callers), func(b *testing.B) { benchmark(b, partition.Config{SyncEveryAppend: true}, callers, 1) })
	}
}

// An operation is one record of a log that has rolled, read in order.
func BenchmarkRead(b *testing.B) {
	const records = 100_000
	for _, perBatch := range []int{1, 100} {
		p := open(b, b.TempDir(), partition.Config{SegmentBytes: 4 << 20})
		add(b, p, records/perBatch, perBatch)
		b.Run(fmt.Sprintf("batch=%d/Records", perBatch), func(b *testing.B) {
			for left := int64(b.N); left > 0; left -= records {
				for _, err := range p.Records(background, 0, min(left, records)) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
		b.Run(fmt.Sprintf("batch=%d/ReadRecordAt", perBatch), func(b *testing.B) {
			for i := range int64(b.N) {
				if _, found, err := p.ReadRecordAt(background, i%records); !found {
					b.Fatal(err)
				}
			}
		})
	}
}
