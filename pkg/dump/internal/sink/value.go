package sink

import "logtool/pkg/dump/internal/stream"

var value = Format{name: "value", Unit: stream.DataRecords, Base64: true, New: func(s Style) Sink {
	return func(b *Buffer, row *stream.Row) {
		switch {
		case s.Base64:
			b.base64(row.Record.Value)
		case row.Payload.Value != nil:
			b.pieces(row.Payload.Value)
		default:
			b.Text = append(b.Text, row.Record.Value...)
		}
		b.Text = append(b.Text, '\n')
	}
}}

// exact leads a value with one byte, to tell an empty one from a null one, which gives nothing.
var exact = Format{name: "bytes", Unit: stream.DataRecords, New: func(Style) Sink {
	return func(b *Buffer, row *stream.Row) {
		if row.Record.Value != nil {
			b.Text = append(append(b.Text, 0), row.Record.Value...)
		}
	}
}}
