package sink

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"logtool/pkg/dump/internal/escape"
	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

var jsonLines = Format{name: "json", New: newJSON, Batches: &batchJSON, Entries: jsonEntries, Marks: true}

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
	label, offsets, times := s.jsonLabel(), counter{}, counter{}
	return func(b *Buffer, row *stream.Row) {
		e, r := row.Batch, row.Record
		if b.Text = append(b.Text, '{'); label != nil {
			b.Text = append(b.Text, label...)
		}
		b.Text = append(b.Text, `"offset":`...)
		b.Text = append(offsets.append(b.Text, r.Offset), `,"timestamp":`...)
		b.Text = times.append(b.Text, r.Timestamp)
		b.Text = append(b.Text, `,"key`...)
		b.content(r.Key)
		b.Text = append(b.Text, `,"value`...)
		b.content(r.Value)
		for i, h := range r.Headers {
			if i == 0 {
				b.field(`,"headers":[{"key`, h.Key)
			} else {
				b.field(`},{"key`, h.Key)
			}
			b.field(`,"value`, h.Value)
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
			b.Text = append(append(b.Text, `,"decoded":`...), row.Decoded...)
		} else if row.Undecoded != nil {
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
		b.Text = append(b.Text[:start], `_base64":"`...)
		for piece := range slices.Chunk(data, pieceBytes) {
			b.Text = base64.StdEncoding.AppendEncode(b.Text, piece)
			b.Spill()
		}
	}
	b.Text = append(b.Text, '"')
}
