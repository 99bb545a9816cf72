package sink

import (
	"path/filepath"
	"strconv"

	"github.com/fatih/color"

	"logtool/pkg/dump/internal/escape"
	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

var (
	batchJSON  = Format{Unit: stream.Headers, New: newBatchJSON, Marks: true}
	batchTable = Format{Unit: stream.Headers, New: newBatchTable, Marks: true, Heading: func(s Style) string {
		return s.heading("  POSITION     SIZE  OFFSETS              COUNT  CODEC   PRODUCER  EPOCH  CRC")
	}}
)

func newBatchJSON(s Style) Sink {
	label, segment := s.jsonLabel(), []byte{}
	return func(b *Buffer, row *stream.Row) {
		e := row.Batch
		number := func(name string, v int64) { b.Text = strconv.AppendInt(append(b.Text, name...), v, 10) }
		truth := func(name string, v bool) { b.Text = strconv.AppendBool(append(b.Text, name...), v) }
		b.Text = append(append(b.Text, '{'), label...)
		number(`"base_offset":`, e.BaseOffset)
		number(`,"last_offset":`, e.LastOffset)
		number(`,"count":`, int64(e.Count))
		number(`,"position":`, e.Position)
		number(`,"size":`, e.Size)
		number(`,"magic":`, int64(e.Magic))
		b.Text = append(append(append(b.Text, `,"codec":"`...), e.Codec().String()...), '"')
		truth(`,"crc_valid":`, e.Kind.Whole())
		number(`,"max_timestamp":`, e.MaxTimestamp)
		number(`,"leader_epoch":`, int64(e.LeaderEpoch))
		number(`,"producer_id":`, e.ProducerID)
		number(`,"producer_epoch":`, int64(e.ProducerEpoch))
		number(`,"base_sequence":`, int64(e.BaseSequence))
		truth(`,"transactional":`, e.Attributes.Has(batch.Transactional))
		truth(`,"control":`, e.Attributes.Has(batch.Control))
		if e.Aborted {
			truth(`,"aborted":`, true)
		}
		if e.Kind != scan.Intact {
			truth(`,"damaged":`, true)
		}
		segment = append(segment[:0], filepath.Base(e.Path)...)
		b.field(`,"segment`, segment)
		b.Text = append(b.Text, "}\n"...)
	}
}

func newBatchTable(s Style) Sink {
	label, segment := s.tableLabel(), ""
	return func(b *Buffer, row *stream.Row) {
		e := row.Batch
		if e.Path != segment {
			segment = e.Path
			b.Text = append(append(b.Text, s.paint(string(escape.Printable(nil, []byte(e.Path))), color.Faint)...), '\n')
		}
		var scratch [48]byte
		number := func(n int64) []byte { return strconv.AppendInt(scratch[:0], n, 10) }
		right := func(width int, text []byte, gap string) {
			b.Text = append(append(append(b.Text, spaces[:max(width-len(text), 0)]...), text...), gap...)
		}
		left := func(width int, text []byte) { right(0, text, spaces[:max(width-len(text), 0)+1]) }
		b.Text = append(b.Text, label...)
		right(10, number(e.Position), " ")
		right(8, number(e.Size), "  ")
		left(19, strconv.AppendInt(append(number(e.BaseOffset), '-'), e.LastOffset, 10))
		right(6, number(int64(e.Count)), "  ")
		left(6, append(scratch[:0], e.Codec().String()...))
		producer := append(scratch[:0], '-')
		if e.ProducerID >= 0 {
			producer = strconv.AppendInt(append(number(e.ProducerID), '/'), int64(e.ProducerEpoch), 10)
		}
		right(9, producer, " ")
		right(6, number(int64(e.LeaderEpoch)), "  ")
		b.Text = append(append(b.Text, s.batchState(e)...), '\n')
	}
}

func (s Style) batchState(e *stream.Batch) string {
	switch {
	case !e.Kind.Whole():
		return s.paint("BAD", color.FgRed)
	case e.Kind != scan.Intact:
		return "ok " + s.paint("damaged", color.FgRed)
	case e.Attributes.Has(batch.Control):
		return "ok " + e.Marker.String()
	case e.Aborted:
		return "ok aborted"
	case e.Attributes.Has(batch.Transactional):
		return "ok txn"
	}
	return "ok"
}
