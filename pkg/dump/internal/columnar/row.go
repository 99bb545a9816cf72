// Package columnar writes a partition's records as Parquet files in one folder.
//
// Rows are selected and decoded on several goroutines, and come here in order as
// the bytes that [AppendRow] makes: three numbers, and then fields that are each a
// length and its bytes.
package columnar

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

	"logtool/pkg/dump/internal/stream"
)

// table gives the columns.
type table struct {
	Offset    int64    `parquet:"offset"`
	Timestamp int64    `parquet:"timestamp,optional,timestamp(millisecond)"`
	Key       []byte   `parquet:"key,optional"`
	Value     []byte   `parquet:"value,optional"`
	Headers   []header `parquet:"headers,list"`
	Decoded   string   `parquet:"decoded,optional"`
	Note      string   `parquet:"note,optional"`
	Aborted   bool     `parquet:"aborted"`
}

type header struct {
	Key   string `parquet:"key"`
	Value []byte `parquet:"value,optional"`
}

// Their leaves, in order.
const (
	offsetColumn = iota
	timestampColumn
	keyColumn
	valueColumn
	headerKeyColumn
	headerValueColumn
	decodedColumn
	noteColumn
	abortedColumn
	columnCount
)

// latest is the last time that readers can hold in microseconds. One past it fails their whole query.
const latest = math.MaxInt64/1000 - 1

const null = math.MaxUint32 // as a length

var order = binary.LittleEndian

// AppendRow appends a record for a [Folder].
func AppendRow(dst []byte, row *stream.Row) []byte {
	r, note, timestamp := row.Record, []byte(nil), row.Record.Timestamp
	if row.Undecoded != nil {
		note = []byte(row.Undecoded.Error())
	}
	if timestamp < -1 || timestamp > latest {
		if note != nil {
			note = append(note, "; "...)
		}
		note, timestamp = fmt.Appendf(note, "the timestamp %d is out of range", timestamp), -1
	}
	flags := uint32(len(r.Headers)) << 1
	if row.Batch.Aborted {
		flags |= 1
	}
	dst = order.AppendUint32(order.AppendUint64(order.AppendUint64(dst, uint64(r.Offset)), uint64(timestamp)), flags)
	dst = appendField(appendField(dst, r.Key), r.Value)
	for _, h := range r.Headers {
		dst = appendField(appendText(dst, h.Key), h.Value)
	}
	if len(row.Decoded) == 0 {
		return appendText(appendField(dst, nil), note)
	}
	return appendText(appendText(dst, row.Decoded), note)
}

func appendField(dst, data []byte) []byte {
	if data == nil {
		return order.AppendUint32(dst, null)
	}
	return append(order.AppendUint32(dst, uint32(len(data))), data...)
}

// appendText replaces what is not UTF-8, at which a reader would refuse the file.
func appendText(dst, text []byte) []byte {
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	return appendField(dst, text)
}

// columns is some rows. Its values point into the bytes that they came from.
type columns [columnCount][]parquet.Value

// Setting a value's levels is slow, so those without content are made once.
var (
	aborted = [2]parquet.Value{parquet.BooleanValue(false).Level(0, 0, abortedColumn), parquet.BooleanValue(true).Level(0, 0, abortedColumn)}
	nulls   = func() (all [columnCount][2][2]parquet.Value) { // by repetition and definition
		for column := range all {
			for levels := range 4 {
				all[column][levels/2][levels%2] = parquet.Value{}.Level(levels/2, levels%2, column)
			}
		}
		return all
	}()
)

func (c *columns) addNull(column, repetition, definition int) {
	c[column] = append(c[column], nulls[column][repetition][definition])
}

// take adds the first row of data. It gives the bytes of the record itself, and the rest of data.
func (c *columns) take(data []byte) (weight int64, rest []byte) {
	const fixedBytes = 20
	add := func(column int, v parquet.Value, repetition, definition int) {
		c[column] = append(c[column], v.Level(repetition, definition, column))
	}
	field := func(column, repetition, definition int) {
		size := order.Uint32(rest)
		if rest = rest[4:]; size == null {
			c.addNull(column, repetition, definition-1)
		} else {
			add(column, parquet.ByteArrayValue(rest[:size]), repetition, definition)
			rest = rest[size:]
		}
	}
	timestamp, flags := int64(order.Uint64(data[8:])), order.Uint32(data[16:])
	add(offsetColumn, parquet.Int64Value(int64(order.Uint64(data))), 0, 0)
	c[abortedColumn] = append(c[abortedColumn], aborted[flags&1])
	if rest = data[fixedBytes:]; timestamp < 0 {
		c.addNull(timestampColumn, 0, 0)
	} else {
		add(timestampColumn, parquet.Int64Value(timestamp), 0, 1)
	}
	field(keyColumn, 0, 1)
	field(valueColumn, 0, 1)
	for i := range int(flags >> 1) {
		field(headerKeyColumn, min(i, 1), 1)
		field(headerValueColumn, min(i, 1), 2)
	}
	if flags>>1 == 0 {
		c.addNull(headerKeyColumn, 0, 0)
		c.addNull(headerValueColumn, 0, 0)
	}
	weight = int64(len(data) - len(rest))
	field(decodedColumn, 0, 1)
	field(noteColumn, 0, 1)
	return weight, rest
}
