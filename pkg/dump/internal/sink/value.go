package sink

import "logtool/pkg/dump/internal/stream"

var value = Format{name: "value", Unit: stream.DataRecords, New: func(Style) Sink {
	return func(b *Buffer, row *stream.Row) { b.Text = append(append(b.Text, row.Record.Value...), '\n') }
}}
