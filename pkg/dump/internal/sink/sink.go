// Package sink turns rows into bytes. A format is one file, and one name in
// the list here.
package sink

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"

	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/internal/layout"
)

var formats = []*Format{&table, &jsonLines, &value, &exact, &raw, &parquet}

// Sink appends each row that it is given. One goroutine uses it.
type Sink func(*Buffer, *stream.Row)

// Format is a way to write rows.
type Format struct {
	name string
	Unit stream.Unit
	New  func(Style) Sink

	// A format may lack any of these.
	Heading func(Style) string // what stands above the first row
	Batches *Format            // its form with a row for each batch
	Entries func(*bufio.Writer, Style, *stream.Entries)
	Marks   bool // it can show that a record is damaged
	Base64  bool // it follows Style.Base64
}

// Style is what a format knows beside the rows.
type Style struct {
	Place    layout.Partition
	Labelled bool // rows name their partition
	Location *time.Location
	Color    bool
	Base64   bool // for every key and value
}

// Named finds a format.
func Named(name string) (*Format, error) {
	var names []string
	for _, f := range formats {
		if names = append(names, f.name); f.name == name {
			return f, nil
		}
	}
	return nil, fmt.Errorf("%q is not a format: use %s or %s", name, strings.Join(names[:len(names)-1], ", "), names[len(names)-1])
}

const (
	spillBytes = 512 << 10 // of output gather before it is written
	pieceBytes = 48 << 10  // of a large field are encoded at a time; a multiple of base64's three
)

// Buffer is where a sink appends.
type Buffer struct {
	Text    []byte
	Drain   func() // writes Text and empties it; nil if rows must stay whole
	Drained int    // how often Text has been emptied
}

func (b *Buffer) pieces(text []byte) {
	for ; len(text) > pieceBytes; text = text[pieceBytes:] {
		b.Text = append(b.Text, text[:pieceBytes]...)
		b.Spill()
	}
	b.Text = append(b.Text, text...)
}

func (b *Buffer) base64(data []byte) {
	for piece := range slices.Chunk(data, pieceBytes) {
		b.Text = base64.StdEncoding.AppendEncode(b.Text, piece)
		b.Spill()
	}
}

// Spill drains a full buffer. A sink calls it inside a large row.
func (b *Buffer) Spill() {
	if len(b.Text) >= spillBytes && b.Drain != nil {
		b.Drain()
	}
}
