package kafkadump

import (
	"cmp"
	"context"
	"fmt"

	"logtool/pkg/segment/index"
)

func (d *dumper) timeIndex(ctx context.Context) error {
	log, offsets, err := d.openIndexed()
	if err != nil {
		return err
	}
	defer log.release()
	data, err := readFile(d.path)
	if err != nil {
		return err
	}
	x := index.Times{Base: offsets.Base, Data: data}
	if d.IndexSanityCheck {
		return d.timeSanityCheck(x)
	}
	finder := newFinder(log, offsets)
	previous := int64(-1)
	for i := range x.Len() {
		e := x.At(i)
		if e.Offset == x.Base && i > 0 { // padding
			break
		}
		if err := d.checkTimeEntry(ctx, finder, e, previous); err != nil {
			return err
		}
		if err := d.entry(ctx, "timestamp: ", e.Timestamp, " offset: ", e.Offset); err != nil {
			return err
		}
		previous = e.Timestamp
	}
	return nil
}

func (d *dumper) timeSanityCheck(x index.Times) error {
	last := index.TimeEntry{Offset: x.Base}
	if n := x.Len(); n > 0 {
		if last = x.At(n - 1); last.Timestamp < x.At(0).Timestamp {
			return errorAt(d.path, int64(n-1)*index.TimeEntrySize,
				fmt.Errorf("the last entry's timestamp, %d, is below the first's, %d", last.Timestamp, x.At(0).Timestamp))
		}
	}
	return d.sanityCheck(x.Data, index.TimeEntrySize, last.Offset, x.Base)
}

func (d *dumper) checkTimeEntry(ctx context.Context, f *finder, e index.TimeEntry, previous int64) error {
	h, found, err := f.find(ctx, e.Offset)
	if err != nil {
		return err
	}
	if !found {
		h.LastOffset = -1
	}
	if !found || h.LastOffset != e.Offset {
		d.remark(offsetNotFound, d.path, e.Offset, h.LastOffset)
		return nil
	}
	largest, err := d.largestTimestamp(f.log, &h)
	if err != nil {
		return err
	}
	if largest != e.Timestamp {
		d.remark(timestampMismatch, d.path, e.Timestamp, largest)
	}
	if previous >= e.Timestamp {
		d.remark(timestampOrder, d.path, e.Timestamp, previous)
	}
	return nil
}

// largestTimestamp goes by a batch's records, not by its header.
func (d *dumper) largestTimestamp(log *file, h *header) (largest int64, err error) {
	largest = -1
	if h.isEmpty() {
		return largest, nil
	}
	data, err := log.read(h)
	if err != nil {
		return 0, err
	}
	_ = d.decoder.Reset(h.decodable(data)) // Err has it
	for d.decoder.Next() {
		largest = max(largest, d.decoder.Record().Timestamp)
	}
	if err := d.decoder.Err(); err != nil {
		return 0, errorAt(log.path, h.position, err)
	}
	return largest, nil
}

// A finder finds the batches that time index entries name. For each entry Kafka
// follows the log's length fields to its end, and fails on a bad one. The finder
// fails alike, but remembers where it has been.
type finder struct {
	log     *file
	offsets index.Offsets
	sound   map[int64]bool // by indexed position: whether the lengths from there on are known to be good

	start, offset, position int64 // of the last search, and of its answer
}

func newFinder(log *file, offsets index.Offsets) *finder {
	f := &finder{log: log, offsets: offsets, sound: map[int64]bool{0: false}, start: -1}
	for i := range offsets.Len() {
		f.sound[offsets.At(i).Position] = false
	}
	return f
}

// find returns the first batch that reaches offset.
func (f *finder) find(ctx context.Context, offset int64) (header, bool, error) {
	start := lookup(f.offsets, offset)
	if start < 0 || start > f.log.size {
		return header{}, false, errorAt(f.log.path, start, fmt.Errorf("the offset index points outside the log's %d bytes", f.log.size))
	}
	if err := f.followLengths(ctx, start); err != nil {
		return header{}, false, err
	}
	if start != f.start || offset < f.offset {
		f.start, f.position = start, start
	}
	for f.offset = offset; ; {
		h, found, err := f.log.headerAt(f.position, f.log.size)
		if err = cmp.Or(err, h.cutShort(f.log.path), ctx.Err()); err != nil || !found || h.LastOffset >= offset {
			return h, found, err
		}
		f.position += h.Size
	}
}

func (f *finder) followLengths(ctx context.Context, position int64) error {
	for {
		if sound, indexed := f.sound[position]; sound {
			return nil
		} else if indexed {
			f.sound[position] = true // or else the dump ends
		}
		h, found, err := f.log.headerAt(position, f.log.size)
		if err = cmp.Or(err, ctx.Err()); err != nil || !found {
			return err
		}
		position += h.Size
	}
}
