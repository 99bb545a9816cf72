package carve

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
)

// Piece is batches of one partition, in a directory of their own.
type Piece struct {
	Path string `json:"path"`
	// Topic, Partition and TopicID are set where the disk tells. Witness says how:
	// "live-files", "content", or "checkpoint", which goes by the last offset alone.
	Topic     string `json:"topic,omitempty"`
	Partition *int32 `json:"partition,omitempty"`
	TopicID   string `json:"topic_id,omitempty"`
	Witness   string `json:"witness,omitempty"`
	Range
	FromTimestamp int64   `json:"from_timestamp"`
	ToTimestamp   int64   `json:"to_timestamp"`
	Batches       int64   `json:"batches"`
	Records       int64   `json:"records"`
	Bytes         int64   `json:"bytes"`
	Missing       int64   `json:"missing_offsets"` // between its batches
	Gaps          []Range `json:"gaps"`            // the first 100
	Sample        *Sample `json:"sample,omitempty"`
}

// Range is offsets, both ends included.
type Range struct {
	FirstOffset int64 `json:"first_offset"`
	LastOffset  int64 `json:"last_offset"`
}

// Sample is a piece's first record, as text: the first 200 bytes of its key and
// value, with U+FFFD for those that are not UTF-8.
type Sample struct {
	Offset int64  `json:"offset"`
	Key    string `json:"key"`
	Value  string `json:"value"`
}

const (
	segmentBytes  = 1 << 30
	indexInterval = 4096
	unnamed       = "piece"
	unfinished    = ".unfinished"
)

func deadBytes(row []*run) (n int64) {
	for _, r := range row {
		n += r.size - r.live
	}
	return n
}

// write makes the pieces, largest first. Each gets its name only when it is complete.
func (c *carver) write() {
	slices.SortStableFunc(c.rows, func(a, b []*run) int { return cmp.Compare(deadBytes(b), deadBytes(a)) })
	name, taken := c.namer(), map[string]bool{}
	for i, row := range c.rows {
		for _, r := range row {
			c.Live += r.live
		}
		if deadBytes(row) == 0 || c.err != nil {
			continue
		}
		w := &writer{Piece: name(row)}
		dir := fmt.Sprintf("%s-%d", unnamed, i+1)
		if w.Topic != "" && !strings.EqualFold(w.Topic, unnamed) && !strings.HasPrefix(w.Topic, "__") && len(w.Topic) < 200 {
			if own := fmt.Sprintf("%s-%d", w.Topic, *w.Partition); !taken[strings.ToLower(own)] {
				dir, taken[strings.ToLower(own)] = own, true
			}
		}
		w.Path, w.Gaps = filepath.Join(c.Out, dir), []Range{}
		if c.fail(c.writeRow(w, row)); c.err == nil {
			c.Pieces = append(c.Pieces, w.Piece)
		}
	}
}

func (c *carver) writeRow(w *writer, row []*run) error {
	if err := vfs.MkdirAll(w.Path + unfinished); err != nil {
		return err
	}
	for _, r := range row {
		for f := range c.batches(r, r.live) {
			data, err := f.Bytes(0)
			if c.fail(err); f.Header.Verify(data) != nil {
				c.fail(c.changed(r))
			} else {
				c.fail(w.add(&f.Header, data))
			}
		}
	}
	if w.segment != nil {
		c.fail(errors.Join(w.flush(), w.segment.Close()))
	}
	if c.err == nil {
		c.fail(w.writeEpochs())
	}
	if c.err != nil {
		return vfs.RemoveTree(w.Path + unfinished)
	}
	return errors.Join(vfs.Host.Rename(w.Path+unfinished, w.Path), vfs.SyncDir(c.Out))
}

// writer writes one piece, and describes it.
type writer struct {
	Piece
	segment *segment.Segment
	pending []byte
	epochs  []checkpoint.Epoch
}

func (w *writer) add(h *batch.Header, data []byte) (err error) {
	if w.segment == nil {
		w.FirstOffset, w.LastOffset, w.FromTimestamp, w.ToTimestamp = h.BaseOffset, h.BaseOffset-1, h.MaxTimestamp, h.MaxTimestamp
		w.segment, err = segment.Create(w.Path+unfinished, h.BaseOffset)
	} else if w.segment.SizeBytes() >= segmentBytes || h.LastOffset-w.segment.BaseOffset() >= 1<<31 {
		err = w.roll(h.BaseOffset)
	}
	if err != nil {
		return err
	}
	w.describe(h, data)
	if n := len(w.epochs); h.LeaderEpoch >= 0 && (n == 0 || h.LeaderEpoch > w.epochs[n-1].Epoch) {
		w.epochs = append(w.epochs, checkpoint.Epoch{Epoch: h.LeaderEpoch, StartOffset: h.BaseOffset})
	}
	if w.pending = append(w.pending, data...); len(w.pending) >= 256<<10 {
		return w.flush()
	}
	return nil
}

func (w *writer) flush() (err error) {
	if len(w.pending) > 0 {
		_, err = w.segment.AppendUnchecked(w.pending, indexInterval)
	}
	w.pending = w.pending[:0]
	return err
}

func (w *writer) roll(base int64) error {
	if err := w.flush(); err != nil {
		return err
	}
	next, err := w.segment.Roll(base)
	if err == nil {
		err, w.segment = w.segment.Close(), next
	}
	return err
}

func (w *writer) writeEpochs() error {
	dir := w.segment.Dir()
	attr, err := vfs.Like(dir)
	if err != nil {
		return err
	}
	return errors.Join(vfs.WriteFile(w.segment.LeaderEpochCheckpointPath(), bytes.NewReader(checkpoint.FormatEpochs(w.epochs)), attr), vfs.SyncDir(dir))
}

func (p *Piece) describe(h *batch.Header, data []byte) {
	gap := h.BaseOffset - p.LastOffset - 1
	if p.Missing += gap; gap > 0 && len(p.Gaps) < 100 {
		p.Gaps = append(p.Gaps, Range{p.LastOffset + 1, h.BaseOffset - 1})
	}
	if h.Attributes&(batch.LogAppendTime|batch.DeleteHorizon) == 0 {
		p.FromTimestamp = min(p.FromTimestamp, h.BaseTimestamp)
	}
	p.LastOffset, p.FromTimestamp, p.ToTimestamp = h.LastOffset, min(p.FromTimestamp, h.MaxTimestamp), max(p.ToTimestamp, h.MaxTimestamp)
	p.Batches, p.Records, p.Bytes = p.Batches+1, p.Records+int64(h.Count), p.Bytes+h.Size
	if p.Sample != nil || h.Attributes.Has(batch.Control) {
		return
	}
	text := func(b []byte) string { return strings.ToValidUTF8(string(b[:min(len(b), 200)]), "\uFFFD") }
	if d := new(batch.Decoder); d.Reset(data) == nil && d.Next() {
		p.Sample = &Sample{d.Record().Offset, text(d.Record().Key), text(d.Record().Value)}
	}
}
