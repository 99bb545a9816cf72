package partition_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/partition"
)

// These report the peak memory of the whole process, so run each alone, with
// -benchtime 1x. With -short they are a hundredth of the size.

func scaled(n int) int {
	if testing.Short() {
		return n / 100
	}
	return n
}

func usage(b *testing.B) (cpu time.Duration, peakMiB float64) {
	var u syscall.Rusage
	fixture.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &u))
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), float64(u.Maxrss) / 1024
}

// A thousand partitions of one log directory, with every policy on, have each been
// written and read. The processor time is that of the next ten seconds.
func BenchmarkIdlePartitions(b *testing.B) {
	for b.Loop() {
		logDir := b.TempDir()
		fixture.Write(b, filepath.Join(logDir, checkpoint.RecoveryPoint), []byte("0\n0\n"))
		config := partition.Config{RetentionAge: time.Hour, SyncInterval: time.Second, Compaction: &partition.Compaction{}}
		for i := range scaled(1000) {
			p := open(b, filepath.Join(logDir, fmt.Sprint("orders-", i)), config)
			_, err := p.Append(background, partition.Record{Key: []byte("key"), Value: make([]byte, 1024)})
			fixture.Must(b, err)
			_, err = offsets(p.Records(background, 0, math.MaxInt64))
			fixture.Must(b, err)
			fixture.Must(b, p.Sync(background))
		}
		runtime.GC()
		before, _ := usage(b)
		time.Sleep(time.Duration(scaled(10_000)) * time.Millisecond)
		after, peak := usage(b)
		b.ReportMetric(float64(after-before)/float64(time.Millisecond), "idle-cpu-ms")
		b.ReportMetric(peak, "peak-MiB")
	}
}

// A GiB in four million records, of a million keys. The time is that of opening,
// compacting and reading what is left.
func BenchmarkCompact(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		dir, config := b.TempDir(), partition.Config{SegmentBytes: int64(scaled(128 << 20))}
		p, keys, random := open(b, dir, config), scaled(1_000_000), rand.New(rand.NewPCG(1, 2))
		records, value := make([]partition.Record, 100), make([]byte, 250)
		for n := 0; n < 4*keys; {
			for i := range records {
				key := n
				if n++; key >= keys {
					key = random.IntN(keys)
				}
				records[i] = partition.Record{Key: fmt.Appendf(records[i].Key[:0], "key-%07d", key), Value: value}
			}
			_, err := p.AppendBatch(background, records)
			fixture.Must(b, err)
		}
		fixture.Must(b, p.Shutdown(background))
		p = open(b, dir, partition.Config{SegmentBytes: 1})
		_, err := p.Append(background, partition.Record{Key: []byte("rolls the last of them")})
		fixture.Must(b, err)
		fixture.Must(b, p.Shutdown(background))

		b.StartTimer()
		config.Compaction = &partition.Compaction{}
		p = open(b, dir, config)
		fixture.Must(b, p.Compact(background))
		left := 0
		for _, err := range p.Records(background, 0, math.MaxInt64) {
			if left++; err != nil {
				b.Fatal(err)
			}
		}
		if left != keys+1 {
			b.Fatalf("%d records are left of %d keys", left, keys+1)
		}
		_, peak := usage(b)
		b.ReportMetric(peak, "peak-MiB")
	}
}
