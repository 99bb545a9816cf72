package kafkadump

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"logtool/pkg/segment/index"
)

// openIndexed opens the log of the index being dumped, and reads its offset index.
func (d *dumper) openIndexed() (log *file, offsets index.Offsets, err error) {
	base, stem, err := d.baseOffset()
	if err != nil {
		return nil, offsets, err
	}
	path := stem + ".index"
	if filepath.Ext(d.path) == ".index" {
		path = d.path
	}
	data, err := readFile(path)
	if err != nil {
		return nil, offsets, err
	}
	log, err = openLog(stem + ".log")
	return log, index.Offsets{Base: base, Data: data}, err
}

func (d *dumper) offsetIndex(ctx context.Context) error {
	log, x, err := d.openIndexed()
	if err != nil {
		return err
	}
	defer log.release()
	if x.Len() == 0 {
		d.printf("%s is empty.\n", d.path)
		return nil
	}
	if d.IndexSanityCheck {
		return d.sanityCheck(x.Data, index.OffsetEntrySize, x.At(x.Len()-1).Offset, x.Base)
	}
	for i := range x.Len() {
		e := x.At(i)
		if e.Offset == x.Base && i > 0 { // padding
			break
		}
		h, err := d.indexedBatch(log, int64(i)*index.OffsetEntrySize, e.Position)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if h.LastOffset != e.Offset {
			d.remark(offsetMismatch, d.path, e.Offset, h.LastOffset)
		}
		if err := d.entry(ctx, "offset: ", e.Offset, " position: ", e.Position); err != nil {
			return err
		}
	}
	return nil
}

// indexedBatch reads the header that the index's entry at a position points to.
func (d *dumper) indexedBatch(log *file, at, position int64) (header, error) {
	h, found, err := log.headerAt(position, min(log.size, position+d.maxMessageSize))
	if err == nil && !found {
		err = errorAt(d.path, at, fmt.Errorf("the entry points to position %d of %s, where no whole batch of at most %d bytes starts",
			position, log.path, d.maxMessageSize))
	}
	return h, cmp.Or(err, h.cutShort(log.path))
}

func (d *dumper) entry(ctx context.Context, firstLabel string, first int64, secondLabel string, second int64) error {
	if d.VerifyIndexOnly {
		return nil
	}
	d.number(firstLabel, first)
	d.number(secondLabel, second)
	return d.endLine(ctx)
}

// sanityCheck is what a starting broker asks of both kinds of index.
func (d *dumper) sanityCheck(data []byte, entrySize int, lastOffset, base int64) error {
	whole := int64(len(data) - len(data)%entrySize)
	switch {
	case lastOffset < base:
		return errorAt(d.path, whole-int64(entrySize), fmt.Errorf("the last entry's offset, %d, is below the base offset, %d", lastOffset, base))
	case whole < int64(len(data)):
		return errorAt(d.path, whole, fmt.Errorf("the file ends inside an entry of %d bytes", entrySize))
	}
	d.printf("%s passed sanity check.\n", d.path)
	return nil
}

// lookup returns the position at which Kafka starts to look for an offset. It
// searches the last 8 KiB of entries apart from the rest, which decides the
// answer when they are padding or out of order.
func lookup(x index.Offsets, offset int64) int64 {
	if x.Len() == 0 {
		return 0
	}
	low, high := 0, max(0, x.Len()-1-8192/index.OffsetEntrySize)
	if x.At(high).Offset < offset {
		low, high = high, x.Len()-1
	} else if x.At(0).Offset > offset {
		return 0
	}
	for low < high {
		middle := (low + high + 1) / 2
		switch cmp.Compare(x.At(middle).Offset, offset) {
		case 1:
			high = middle - 1
		case -1:
			low = middle
		default:
			return x.At(middle).Position
		}
	}
	return x.At(low).Position
}
