package kafkadump

import (
	"context"
	"fmt"
	"math"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/index"
)

func (d *dumper) transactionIndex(ctx context.Context) error {
	if _, _, err := d.baseOffset(); err != nil {
		return err
	}
	data, err := readFile(d.path)
	if err != nil && !source.Missing(err) { // a segment with no aborts has no such file
		return err
	}
	aborts := index.Aborts{Data: data}
	for i := range aborts.Len() {
		if version := aborts.At(i).Version; version != 0 {
			return errorAt(d.path, int64(i)*index.AbortEntrySize, fmt.Errorf("the entry's version is %d, not 0", version))
		}
	}
	for i := range aborts.Len() {
		a := aborts.At(i)
		d.number("version: 0 producerId: ", a.ProducerID)
		d.number(" firstOffset: ", a.FirstOffset)
		d.number(" lastOffset: ", a.LastOffset)
		d.number(" lastStableOffset: ", a.LastStableOffset)
		if err := d.endLine(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *dumper) producerSnapshot(ctx context.Context) error {
	data, err := readFile(d.path)
	if err != nil {
		return err
	}
	producers, err := checkpoint.ParseSnapshot(data)
	if err != nil {
		return d.warn(fmt.Sprintf("Snapshot is corrupt: %s: %v", d.path, err))
	}
	for _, p := range producers {
		d.number("producerId: ", p.ID)
		d.number(" producerEpoch: ", int64(p.Epoch))
		d.number(" coordinatorEpoch: ", int64(p.CoordinatorEpoch))
		d.optional(" currentTxnFirstOffset: ", p.TransactionStart, p.TransactionStart >= 0)
		d.number(" lastTimestamp: ", p.Timestamp)
		if p.LastOffset >= 0 {
			d.number(" firstSequence: ", int64(subtractSequence(p.LastSequence, p.OffsetDelta)))
			d.number(" lastSequence: ", int64(p.LastSequence))
			d.number(" lastOffset: ", p.LastOffset)
			d.number(" offsetDelta: ", int64(p.OffsetDelta))
			d.number(" timestamp: ", p.Timestamp)
		}
		if err := d.endLine(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Sequence numbers wrap from the largest int32 to 0. On nonsense, these two
// overflow as Kafka's do.

func addSequence(sequence, n int32) int32 {
	if sequence > math.MaxInt32-n {
		return n - (math.MaxInt32 - sequence) - 1
	}
	return sequence + n
}

func subtractSequence(sequence, n int32) int32 {
	if sequence < n {
		return math.MaxInt32 - (n - sequence) + 1
	}
	return sequence - n
}
