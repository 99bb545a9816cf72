package kafkadump

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"

	"logtool/pkg/dump/internal/pipeline"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// A walk finds a log's batches as Kafka's tool does, and sends them to be printed.
type walk struct {
	log      *file
	printers *pipeline.Pipeline[header]
	deep     bool   // records are printed too
	header   header // of the current batch
}

// batches sends all that end by end, and returns the position after the last.
func (w *walk) batches(ctx context.Context, end int64) (position int64, err error) {
	for {
		if position, err = w.frames(ctx, position, end); err != nil {
			return 0, err
		}
		// Kafka gets past some headers that end a walk of frames.
		var found bool
		if w.header, found, err = w.log.headerAt(position, end); err != nil || !found {
			return position, err
		}
		if err := w.oddBatch(); err != nil {
			return 0, err
		}
		position += w.header.Size
	}
}

// frames sends batches for as long as their headers parse, and returns the
// position after the last.
func (w *walk) frames(ctx context.Context, start, end int64) (int64, error) {
	frames := scan.NewFrames(w.log, w.log.path, start, end)
	defer frames.Close()
	load := func() ([]byte, error) { return frames.Bytes(0) }
	for frames.Next() {
		w.header = header{Header: frames.Header, position: frames.Position, magic: frames.Header.Magic, valid: frames.Valid()}
		if err := cmp.Or(frames.Err(), ctx.Err()); err != nil {
			return 0, err
		}
		if err := w.send(load); err != nil {
			return 0, err
		}
	}
	if _, damaged := errors.AsType[*batch.CorruptionError](frames.Err()); damaged {
		return frames.Position, nil
	}
	return frames.Position, frames.Err()
}

// oddBatch sends a batch whose magic is unknown, or whose length is too small
// for its header.
func (w *walk) oddBatch() error {
	h, log := &w.header, w.log
	if err := h.cutShort(log.path); err != nil {
		return err
	}
	from, table := h.Checksum()
	sum := crc32.New(table)
	if _, err := io.Copy(sum, io.NewSectionReader(log, h.position+int64(from), h.Size-int64(from))); err != nil {
		return errorAt(log.path, h.position, err)
	}
	h.valid = sum.Sum32() == h.CRC && (h.Magic < 2 || h.Size >= batch.HeaderSize)
	return w.send(func() ([]byte, error) { return log.read(h) })
}

// send loads the batch only if its records are printed. One that does not load
// still gets its own line.
func (w *walk) send(load func() ([]byte, error)) (err error) {
	var data []byte
	if w.deep && !w.header.isEmpty() {
		if data, err = load(); err != nil {
			data = nil
		}
	}
	if errors.Is(err, batch.ErrTooLarge) {
		err = gaveUp(err)
	}
	return cmp.Or(w.printers.Take(&w.header, data, w.header.Codec()), err)
}
