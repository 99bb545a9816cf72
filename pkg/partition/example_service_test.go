package partition_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"time"

	"logtool/pkg/partition"
	"logtool/pkg/segment/batch"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// temporary opens a new partition, and gives a function that closes and removes it.
func temporary(config partition.Config) (*partition.Partition, func()) {
	dir, err := os.MkdirTemp("", "orders-0")
	check(err)
	p, err := partition.Open(dir, config)
	check(err)
	return p, func() { check(errors.Join(p.Shutdown(context.Background()), os.RemoveAll(dir))) }
}

// write appends values as one batch.
func write(p *partition.Partition, values ...string) {
	var records []partition.Record
	for _, value := range values {
		records = append(records, partition.Record{Value: []byte(value)})
	}
	_, err := p.AppendBatch(context.Background(), records)
	check(err)
}

func ExamplePartition_ReadRaw() {
	ctx := context.Background()
	leader, closeLeader := temporary(partition.Config{})
	defer closeLeader()
	follower, closeFollower := temporary(partition.Config{})
	defer closeFollower()

	write(leader, "paid", "shipped")
	raw, err := leader.ReadRaw(ctx, follower.HighWaterMark(), leader.HighWaterMark(), 1<<20)
	check(err)
	first, end, err := follower.AppendRaw(ctx, raw.Data, true)
	check(err)
	fmt.Println("copied from", first, "up to", end)
	// Output: copied from 0 up to 2
}

func ExamplePartition_TruncateTo() {
	ctx := context.Background()
	p, done := temporary(partition.Config{})
	defer done()
	write(p, "paid")
	write(p, "packed", "shipped")

	err := p.TruncateTo(ctx, 2)
	if inside, is := errors.AsType[*partition.InsideBatchError](err); is {
		fmt.Println(inside)
		err = p.TruncateTo(ctx, inside.First)
	}
	check(err)
	fmt.Println("the log ends at", p.HighWaterMark())
	// Output:
	// offset 2 lies inside the batch of offsets 1 to 2
	// the log ends at 1
}

func ExamplePartition_DeleteBefore() {
	ctx := context.Background()
	p, done := temporary(partition.Config{})
	defer done()
	write(p, "paid", "packed", "shipped")

	check(p.DeleteBefore(ctx, 2))
	_, _, err := p.ReadRecordAt(ctx, 1)
	fmt.Println(p.StartOffset(), errors.Is(err, partition.ErrDeleted))
	// Output: 2 true
}

func ExamplePartition_EndOfEpoch() {
	p, done := temporary(partition.Config{LeaderEpoch: new(int32(3))})
	defer done()
	write(p, "paid", "shipped")

	// A follower whose last batch is of epoch 4 has one that this leader never had.
	epoch, end := p.EndOfEpoch(4)
	fmt.Println("epoch", epoch, "ends at", end)
	// Output: epoch 3 ends at 2
}

func ExamplePartition_OffsetForTimestamp() {
	ctx := context.Background()
	p, done := temporary(partition.Config{})
	defer done()
	_, err := p.AppendBatch(ctx, []partition.Record{{Timestamp: 1000}, {Timestamp: 2000}, {Timestamp: 3000}})
	check(err)

	match, found, err := p.OffsetForTimestamp(ctx, 1500)
	check(err)
	fmt.Println(found, match.Offset, match.Timestamp)
	// Output: true 1 2000
}

func ExamplePartition_WatchDurableWaterMark() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	p, done := temporary(partition.Config{SyncInterval: 10 * time.Millisecond})
	defer done()

	offset, err := p.Append(ctx, partition.Record{Value: []byte("paid")})
	check(err)
	for durable := range p.WatchDurableWaterMark(ctx) {
		if offset < durable {
			fmt.Println("offset", offset, "survives a power cut")
			break
		}
	}
	// Output: offset 0 survives a power cut
}

func ExamplePartition_Follow() {
	p, done := temporary(partition.Config{})
	defer done()
	go write(p, "paid", "shipped")

	for record, err := range p.Follow(context.Background(), 0) {
		check(err)
		if fmt.Println(record.Offset, string(record.Value)); record.Offset == 1 {
			break
		}
	}
	// Output:
	// 0 paid
	// 1 shipped
}

func ExamplePartition_CommittedRecords() {
	ctx := context.Background()
	p, done := temporary(partition.Config{})
	defer done()
	transact := func(attributes batch.Attributes, record partition.Record) {
		b := batch.New(0, batch.None, record)
		b.Attributes, b.ProducerID, b.ProducerEpoch = batch.Transactional|attributes, 7, 0
		data, err := b.Encode(nil)
		check(err)
		_, _, err = p.AppendRaw(ctx, data, false)
		check(err)
	}
	marker := func(outcome batch.ControlType) partition.Record {
		return partition.Record{Key: []byte{0, 0, 0, byte(outcome)}, Value: make([]byte, 6)}
	}
	transact(0, partition.Record{Value: []byte("declined")})
	transact(batch.Control, marker(batch.Abort))
	transact(0, partition.Record{Value: []byte("paid")})
	transact(batch.Control, marker(batch.Commit))
	transact(0, partition.Record{Value: []byte("still open")})

	for record, err := range p.CommittedRecords(ctx, 0, math.MaxInt64) {
		check(err)
		fmt.Println(record.Offset, string(record.Value))
	}
	// Output: 2 paid
}

func ExampleCompaction() {
	ctx := context.Background()
	p, done := temporary(partition.Config{SegmentBytes: 1, Compaction: &partition.Compaction{}})
	defer done()
	for _, price := range [][2]string{{"tea", "3"}, {"milk", "1"}, {"tea", "4"}, {"rice", "2"}} {
		_, err := p.Append(ctx, partition.Record{Key: []byte(price[0]), Value: []byte(price[1])})
		check(err)
	}

	check(p.Compact(ctx)) // or leave it to the background
	for record, err := range p.Records(ctx, 0, math.MaxInt64) {
		check(err)
		fmt.Println(record.Offset, string(record.Key), string(record.Value))
	}
	// Output:
	// 1 milk 1
	// 2 tea 4
	// 3 rice 2
}
