package dump

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/fatih/color"

	"logtool/pkg/internal/layout"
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
	batchLayout = "%10v %8v  %-19v %6v  %-6v %9v %6v  %v"
	spaces      = "                        "
)

func (r *run) paint(text string, attribute color.Attribute) string {
	if !r.Color {
		return text
	}
	c := color.New(attribute)
	c.EnableColor()
	return c.Sprint(text)
}

func (r *run) appendHeading(dst []byte) []byte {
	text := fmt.Sprintf("%*s  %-*s  %-*s  VALUE", offsetWidth, "OFFSET", timeWidth, "TIME ("+r.Location.String()+")", keyWidth, "KEY")
	if r.Batches {
		text = fmt.Sprintf(batchLayout, "POSITION", "SIZE", "OFFSETS", "COUNT", "CODEC", "PRODUCER", "EPOCH", "CRC")
	}
	if r.many {
		text = fmt.Sprintf("%-*s%s", labelWidth, "PARTITION", text)
	}
	return append(append(dst, r.paint(text, color.Bold)...), '\n')
}

// labelOf is what names a partition at the start of its rows.
func (r *run) labelOf(place layout.Partition) []byte {
	name := filepath.Base(place.Dir)
	if r.Format != JSON {
		return fmt.Appendf(nil, "%-*s ", labelWidth-1, appendPrintable(nil, []byte(name)))
	}
	if place.Topic != "" {
		return fmt.Appendf(nil, `"topic":"%s","partition":%d,`, place.Topic, place.Number)
	}
	label, _ := appendEscaped([]byte(`"topic":"`), []byte(strings.ToValidUTF8(name, "?")), true)
	return append(label, `","partition":null,`...)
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

func (p *printer) recordRow(e *entry, r *batch.Record) {
	var digits [20]byte
	offset := strconv.AppendInt(digits[:0], r.Offset, 10)
	p.text = append(append(append(p.text, p.label...), spaces[:max(offsetWidth-len(offset), 0)]...), offset...)
	p.text = append(p.clock.append(append(p.text, "  "...), r.Timestamp, p.Location), "  "...)
	key, value, width := r.Key, r.Value, 0
	if e.Attributes.Has(batch.Control) {
		key = []byte("<" + r.ControlType().String() + ">")
	} else if len(p.decoded) > 0 {
		key = []byte("(decoded)")
	}
	if len(p.decoded) > 0 {
		value = p.decoded
	}
	start, spills := len(p.text), p.spills
	if p.cell(key); spills == p.spills {
		width = utf8.RuneCount(p.text[start:])
	}
	p.text = append(p.text, spaces[:2+max(keyWidth-width, 0)]...)
	if e.Kind != scan.Intact {
		p.text = append(p.text, p.paint("[damaged] ", color.FgRed)...)
	}
	if e.aborted {
		p.text = append(p.text, p.paint("[aborted] ", color.FgYellow)...)
	}
	p.cell(value)
	for i, h := range r.Headers {
		p.text = append(p.text, [...]string{"  {", ", "}[min(i, 1)]...)
		p.cell(h.Key)
		p.text = append(p.text, '=')
		p.cell(h.Value)
	}
	if len(r.Headers) > 0 {
		p.text = append(p.text, '}')
	}
	if p.undecoded != nil {
		p.text = append(appendPrintable(append(p.text, "  ["...), []byte(p.undecoded.Error())), ']')
	}
	p.text = append(p.text, '\n')
}

func (p *printer) cell(b []byte) {
	switch {
	case b == nil:
		p.text = append(p.text, "(null)"...)
	case len(b) == 0:
		p.text = append(p.text, `""`...)
	}
	for len(b) > 0 {
		n := min(len(b), pieceBytes)
		for back := 0; n < len(b) && back < utf8.UTFMax && !utf8.RuneStart(b[n]); back++ {
			n--
		}
		p.text, b = appendPrintable(p.text, b[:n]), b[n:]
		p.spill()
	}
}

// escapedBytes spares binary values a call to strconv for each byte.
var escapedBytes = func() (all [256]string) {
	for c := range all {
		quoted := strconv.Quote(string([]byte{byte(c)}))
		all[c] = quoted[1 : len(quoted)-1]
	}
	return all
}()

// appendPrintable escapes whatever could drive a terminal.
func appendPrintable(dst, b []byte) []byte {
	for len(b) > 0 {
		plain := slices.IndexFunc(b, func(c byte) bool { return c < ' ' || c > '~' })
		if plain < 0 {
			return append(dst, b...)
		}
		dst, b = append(dst, b[:plain]...), b[plain:]
		r, size := utf8.DecodeRune(b)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			dst = append(dst, b[:size]...)
		} else if size == 1 {
			dst = append(dst, escapedBytes[b[0]]...)
		} else {
			var buf [16]byte
			quoted := strconv.AppendQuote(buf[:0], string(b[:size]))
			dst = append(dst, quoted[1:len(quoted)-1]...)
		}
		b = b[size:]
	}
	return dst
}

func (p *printer) batchRow(e *entry) {
	defer p.endRow()
	if p.Format == JSON {
		p.batchJSON(e)
		return
	}
	if e.path != p.segment {
		p.segment = e.path
		p.text = append(append(p.text, p.paint(string(appendPrintable(nil, []byte(e.path))), color.Faint)...), '\n')
	}
	state, producer := "ok", "-"
	switch {
	case !e.Kind.Whole():
		state = p.paint("BAD", color.FgRed)
	case e.Kind != scan.Intact:
		state = "ok " + p.paint("damaged", color.FgRed)
	case e.Attributes.Has(batch.Control):
		state = "ok " + e.Marker.String()
	case e.aborted:
		state = "ok aborted"
	case e.Attributes.Has(batch.Transactional):
		state = "ok txn"
	}
	if e.ProducerID >= 0 {
		producer = fmt.Sprintf("%d/%d", e.ProducerID, e.ProducerEpoch)
	}
	p.text = fmt.Appendf(append(p.text, p.label...), batchLayout+"\n",
		e.Position, e.Size, fmt.Sprintf("%d-%d", e.BaseOffset, e.LastOffset), e.Count, e.Codec(), producer, e.LeaderEpoch, state)
}
