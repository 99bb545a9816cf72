package kafkadump

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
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
	w, end := walk{log: log, printers: d.startPrinters(ctx), deep: d.DeepIteration || d.PrintDataLog}, min(log.size, d.maxBytes)
	position, err := w.batches(ctx, end)
	if err = w.printers.Finish(err); err == nil && position < end && d.maxBytes == math.MaxInt32 {
		d.printf("Found %d invalid bytes at the end of %s\n", end-position, filepath.Base(d.path))
	}
	return err
}
