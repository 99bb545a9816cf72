package kafkadump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"path/filepath"
	"strconv"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

func (d *dumper) segment(ctx context.Context) error {
	base, _, err := d.baseOffset()
	if err != nil {
		return err
	}
	d.printf("Log starting offset: %d\n", base)
	return d.log(ctx)
}

func (d *dumper) raftSnapshot(ctx context.Context) error {
	name := filepath.Base(d.path)
	if name == "bootstrap.checkpoint" {
		d.text("KRaft bootstrap snapshot\n")
		return d.log(ctx)
	}
	if len(name) > 31 {
		offset, errOffset := strconv.ParseInt(name[:20], 10, 64)
		epoch, errEpoch := strconv.ParseInt(name[21:31], 10, 32)
		if errOffset == nil && errEpoch == nil {
			d.printf("Snapshot end offset: %d, epoch: %d\n", offset, epoch)
			return d.log(ctx)
		}
	}
	return fmt.Errorf("%s: the name is not a snapshot's, as in 00000000000000000000-0000000000.checkpoint", d.path)
}

// log prints a file of batches.
func (d *dumper) log(ctx context.Context) error {
	log, err := openLog(d.path)
	if err != nil {
		return err
	}
	defer log.release()
	if d.maxBytes < 0 {
		return fmt.Errorf("%s: cannot read %d bytes", d.path, d.maxBytes)
	}
	d.due = 0
	position, end := int64(0), min(log.size, d.maxBytes)
	for {
		if position, err = d.frames(ctx, log, position, end); err != nil {
			return err
		}
		// Kafka gets past some headers that end a walk of frames.
		h, found, err := log.headerAt(position, end)
		if err != nil {
			return err
		}
		if !found {
			break
		}
		if err := d.oddBatch(ctx, log, &h); err != nil {
			return err
		}
		position += h.Size
	}
	if position < end && d.maxBytes == math.MaxInt32 {
		d.printf("Found %d invalid bytes at the end of %s\n", end-position, filepath.Base(d.path))
	}
	return nil
}

// frames prints batches for as long as their headers parse, and returns the
// position after the last.
func (d *dumper) frames(ctx context.Context, log *file, start, end int64) (int64, error) {
	frames := scan.NewFrames(log, log.path, start, end)
	defer frames.Close()
	load := func() ([]byte, error) { return frames.Bytes(0) }
	for frames.Next() {
		h := header{Header: frames.Header, position: frames.Position, magic: frames.Header.Magic, valid: frames.Valid()}
		if err := cmp.Or(frames.Err(), ctx.Err()); err != nil {
			return 0, err
		}
		if err := d.batch(ctx, &h, load); err != nil {
			return 0, err
		}
	}
	if _, damaged := errors.AsType[*batch.CorruptionError](frames.Err()); damaged {
		return frames.Position, nil
	}
	return frames.Position, frames.Err()
}

// oddBatch prints a batch whose magic is unknown, or whose length is too small
// for its header.
func (d *dumper) oddBatch(ctx context.Context, log *file, h *header) error {
	if err := h.cutShort(log.path); err != nil {
		return err
	}
	from, table := h.Checksum()
	sum := crc32.New(table)
	if _, err := io.Copy(sum, io.NewSectionReader(log, h.position+int64(from), h.Size-int64(from))); err != nil {
		return errorAt(log.path, h.position, err)
	}
	h.valid = sum.Sum32() == h.CRC && (h.Magic < 2 || h.Size >= batch.HeaderSize)
	return d.batch(ctx, h, func() ([]byte, error) { return log.read(h) })
}

// batch prints a batch, which it loads only to print its records.
func (d *dumper) batch(ctx context.Context, h *header, load func() ([]byte, error)) error {
	if err := d.batchLine(h); err != nil {
		return errorAt(d.path, h.position, err)
	}
	if err := d.endLine(ctx); err != nil || !d.DeepIteration && !d.PrintDataLog || h.isEmpty() {
		return err
	}
	data, err := load()
	if errors.Is(err, batch.ErrTooLarge) {
		return gaveUp(err)
	} else if err != nil {
		return err
	}
	if err := d.records(ctx, h, data); err != nil {
		return errorAt(d.path, h.position, err)
	}
	return nil
}
