package sink

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"logtool/pkg/dump/internal/decimal"
	"logtool/pkg/dump/internal/escape"
	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

var jsonLines = Format{name: "json", New: newJSON, Batches: &batchJSON, Entries: jsonEntries, Marks: true, Base64: true}

// jsonLabel is the members that name the partition in each row.
func (s Style) jsonLabel() []byte {
	if !s.Labelled {
		return nil
	} else if s.Place.Topic != "" {
		return fmt.Appendf(nil, `"topic":"%s","partition":%d,`, s.Place.Topic, s.Place.Number)
	}
	text, _ := escape.JSON([]byte(`"topic":"`), []byte(strings.ToValidUTF8(filepath.Base(s.Place.Dir), "?")), true)
	return append(text, `","partition":null,`...)
}

func newJSON(s Style) Sink {
	label, offsets, times := s.jsonLabel(), decimal.Counter{}, decimal.Counter{}
	content := (*Buffer).content
	if s.Base64 {
		content = (*Buffer).encoded
	}
	return func(b *Buffer, row *stream.Row) {
		e, r := row.Batch, row.Record
		var text []byte
		if label == nil {
			text = append(b.Text, `{"offset":`...)
		} else {
			text = append(append(append(b.Text, '{'), label...), `"offset":`...)
		}
		text = append(offsets.Append(text, r.Offset), `,"timestamp":`...)
		b.Text = append(times.Append(text, r.Timestamp), `,"key`...)
		content(b, r.Key)
		b.Text = append(b.Text, `,"value`...)
		content(b, r.Value)
		for i, h := range r.Headers {
			if i == 0 {
				b.field(`,"headers":[{"key`, h.Key)
			} else {
				b.field(`},{"key`, h.Key)
			}
			b.Text = append(b.Text, `,"value`...)
			content(b, h.Value)
			b.Spill()
		}
		if len(r.Headers) > 0 {
			b.Text = append(b.Text, "}]"...)
		}
		if e.Attributes.Has(batch.Control) {
			b.Text = append(append(append(b.Text, `,"control":"`...), r.ControlType().String()...), '"')
		}
		if e.Aborted {
			b.Text = append(b.Text, `,"aborted":true`...)
		}
		if e.Kind != scan.Intact {
			b.Text = append(b.Text, `,"damaged":true`...)
		}
		if len(row.Decoded) > 0 {
			b.Text = append(b.Text, `,"decoded":`...)
			b.pieces(row.Decoded)
		}
		if row.Undecoded != nil {
			b.field(`,"note`, []byte(row.Undecoded.Error()))
		}
		b.Text = append(b.Text, "}\n"...)
	}
}

func (b *Buffer) field(name string, data []byte) {
	b.Text = append(b.Text, name...)
	b.content(data)
}

// content finishes a member whose name is open: as null, a string, or base64.
func (b *Buffer) content(data []byte) {
	if data == nil {
		b.Text = append(b.Text, `":null`...)
		return
	}
	start := len(b.Text)
	b.Text = append(b.Text, `":"`...)
	var text bool
	if len(data) <= pieceBytes {
		b.Text, text = escape.JSON(b.Text, data, false)
	} else if text = utf8.Valid(data); text {
		for piece := range slices.Chunk(data, pieceBytes) {
			b.Text, _ = escape.JSON(b.Text, piece, true)
			b.Spill()
		}
	}
	if !text {
		b.Text = b.Text[:start]
		b.encoded(data)
		return
	}
	b.Text = append(b.Text, '"')
}

// encoded finishes such a member as base64, even if it is null.
func (b *Buffer) encoded(data []byte) {
	if data == nil {
		b.Text = append(b.Text, `_base64":null`...)
		return
	}
	b.Text = append(b.Text, `_base64":"`...)
	b.base64(data)
	b.Text = append(b.Text, '"')
}
