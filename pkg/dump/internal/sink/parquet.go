package sink

import (
	"logtool/pkg/dump/internal/columnar"
	"logtool/pkg/dump/internal/stream"
)

// parquet's output is for a columnar.Folder, so it never spills inside a row.
var parquet = Format{name: "parquet", Unit: stream.DataRecords, New: func(Style) Sink {
	return func(b *Buffer, row *stream.Row) { b.Text = columnar.AppendRow(b.Text, row) }
}}
