package sink

import "logtool/pkg/dump/internal/stream"

var raw = Format{name: "raw", Unit: stream.Stored, New: func(Style) Sink {
	return func(b *Buffer, row *stream.Row) { b.Text = append(b.Text, row.Batch.Data...) }
}}
