package sink

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/fatih/color"

	"logtool/pkg/dump/internal/escape"
	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// Rows are written directly, with columns of a least width: a table library
// would cost a hundred times as much, and nothing is ever cut short.
const (
	labelWidth  = 24
	offsetWidth = 8
	timeLayout  = "2006-01-02 15:04:05"
	timeWidth   = len(timeLayout) + len(".000")
	keyWidth    = 12
	spaces      = "                        "
)

var table = Format{name: "table", New: newTable, Batches: &batchTable, Entries: tableEntries, Marks: true, Base64: true, Heading: func(s Style) string {
	return s.heading(fmt.Sprintf("%*s  %-*s  %-*s  VALUE", offsetWidth, "OFFSET", timeWidth, "TIME ("+s.Location.String()+")", keyWidth, "KEY"))
}}

func (s Style) heading(text string) string {
	if s.Labelled {
		text = fmt.Sprintf("%-*s%s", labelWidth, "PARTITION", text)
	}
	return s.paint(text, color.Bold) + "\n"
}

// tableLabel is what names the partition at the start of each row.
func (s Style) tableLabel() []byte {
	if !s.Labelled {
		return nil
	}
	return fmt.Appendf(nil, "%-*s ", labelWidth-1, escape.Printable(nil, []byte(filepath.Base(s.Place.Dir))))
}

func (s Style) paint(text string, attribute color.Attribute) string {
	if !s.Color {
		return text
	}
	c := color.New(attribute)
	c.EnableColor()
	return c.Sprint(text)
}

// clock formats times, most of which share their second with the one before.
type clock struct {
	second int64
	text   []byte
}

func (c *clock) append(dst []byte, millis int64, zone *time.Location) []byte {
	if millis < 0 {
		return append(append(dst, '-'), spaces[:timeWidth-1]...)
	}
	if c.text == nil || millis/1000 != c.second {
		c.second, c.text = millis/1000, time.UnixMilli(millis).In(zone).AppendFormat(c.text[:0], timeLayout)
	}
	m := millis % 1000
	return append(append(dst, c.text...), '.', byte('0'+m/100), byte('0'+m/10%10), byte('0'+m%10))
}

func newTable(s Style) Sink {
	label, times := s.tableLabel(), clock{}
	var undecoded stream.Row
	return func(b *Buffer, row *stream.Row) {
		e, r := row.Batch, row.Record
		var digits [20]byte
		offset := strconv.AppendInt(digits[:0], r.Offset, 10)
		b.Text = append(append(append(b.Text, label...), spaces[:max(offsetWidth-len(offset), 0)]...), offset...)
		b.Text = append(times.append(append(b.Text, "  "...), r.Timestamp, s.Location), "  "...)
		key, value, width := r.Key, r.Value, 0
		shown := row
		if s.Base64 {
			key, value, shown = encoded(key), encoded(value), &undecoded
		}
		whole := len(shown.Decoded) > 0 && shown.Payload.JSON == nil // one text stands for key and value
		if e.Attributes.Has(batch.Control) {
			key = []byte("<" + r.ControlType().String() + ">")
		} else if shown.Payload.Key != nil {
			key = row.Payload.Key
		} else if whole {
			key = []byte("(decoded)")
		}
		if whole {
			value = row.Decoded
		} else if shown.Payload.Value != nil {
			value = row.Payload.Value
		}
		start, drained := len(b.Text), b.Drained
		if b.cell(key); drained == b.Drained {
			width = utf8.RuneCount(b.Text[start:])
		}
		b.Text = append(b.Text, spaces[:2+max(keyWidth-width, 0)]...)
		if e.Kind != scan.Intact {
			b.Text = append(b.Text, s.paint("[damaged] ", color.FgRed)...)
		}
		if e.Aborted {
			b.Text = append(b.Text, s.paint("[aborted] ", color.FgYellow)...)
		}
		b.cell(value)
		for i, h := range r.Headers {
			b.Text = append(b.Text, [...]string{"  {", ", "}[min(i, 1)]...)
			b.cell(h.Key)
			b.Text = append(b.Text, '=')
			if s.Base64 {
				h.Value = encoded(h.Value)
			}
			b.cell(h.Value)
		}
		if len(r.Headers) > 0 {
			b.Text = append(b.Text, '}')
		}
		if row.Undecoded != nil {
			b.Text = append(escape.Printable(append(b.Text, "  ["...), []byte(row.Undecoded.Error())), ']')
		}
		b.Text = append(b.Text, '\n')
	}
}

// encoded keeps null and empty as they are.
func encoded(data []byte) []byte { return base64.StdEncoding.AppendEncode(data[:0:0], data) }

func (b *Buffer) cell(data []byte) {
	switch {
	case data == nil:
		b.Text = append(b.Text, "(null)"...)
	case len(data) == 0:
		b.Text = append(b.Text, `""`...)
	}
	for len(data) > 0 {
		n := min(len(data), pieceBytes)
		for back := 0; n < len(data) && back < utf8.UTFMax && !utf8.RuneStart(data[n]); back++ {
			n--
		}
		b.Text, data = escape.Printable(b.Text, data[:n]), data[n:]
		b.Spill()
	}
}
