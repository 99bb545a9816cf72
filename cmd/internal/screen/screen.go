// Package screen writes for people: escaped, wrapped, and coloured on a terminal.
package screen

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/acarl005/stripansi"
	"github.com/dustin/go-humanize"
	"github.com/fatih/color"
	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// Screen gathers text, so that one write can fail and be reported.
type Screen struct {
	bytes.Buffer
	Width int // 0 if it is no terminal: lines are then not wrapped
	Color bool
	Zone  *time.Location
}

// TerminalWidth is 0 if w is not a terminal.
func TerminalWidth(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(f.Fd())); err == nil && width >= 40 {
		return width
	}
	return 80
}

// Escape makes text from files and their names unable to drive a terminal.
func Escape(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if !unicode.IsGraphic(r) || r == utf8.RuneError {
			quoted := strconv.Quote(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}

// Paint escapes and colours text.
func (s *Screen) Paint(text string, attributes ...color.Attribute) string {
	if !s.Color || len(attributes) == 0 {
		return Escape(text)
	}
	c := color.New(attributes...)
	c.EnableColor()
	return c.Sprint(Escape(text))
}

// Line writes painted text as it is.
func (s *Screen) Line(parts ...string) { s.WriteString(strings.Join(parts, "") + "\n") }

// Text writes a paragraph behind a plain lead, wrapped under itself.
func (s *Screen) Text(lead, text string, attributes ...color.Attribute) {
	indent := utf8.RuneCountInString(lead)
	line := ""
	for _, word := range strings.Split(Escape(text), " ") {
		if line != "" && s.Width > 0 && indent+utf8.RuneCountInString(line+word) > s.Width {
			s.Line(lead, s.Paint(strings.TrimRight(line, " "), attributes...))
			lead, line = strings.Repeat(" ", indent), ""
		}
		line += word + " "
	}
	s.Line(lead, s.Paint(strings.TrimRight(line, " "), attributes...))
}

// Command writes something to paste, which is never wrapped.
func (s *Screen) Command(lead, command string) { s.Line(lead, s.Paint(command, color.FgCyan)) }

// Table writes painted cells in columns. A heading that starts with ">" is
// aligned to the right.
func (s *Screen) Table(indent string, headings []string, rows [][]string) {
	var head []string
	widths, right := map[int]int{}, map[int]bool{} // by column
	for i, h := range headings {
		h, right[i] = strings.CutPrefix(h, ">")
		head = append(head, s.Paint(h, color.Bold))
	}
	rows = append([][]string{head}, rows...)
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], widthOf(cell))
		}
	}
	for _, row := range rows {
		line := ""
		for i, cell := range row {
			if pad := strings.Repeat(" ", widths[i]-widthOf(cell)); right[i] {
				line += pad + cell + "  "
			} else {
				line += cell + pad + "  "
			}
		}
		s.Line(indent, strings.TrimRight(line, " "))
	}
}

// widthOf is the number of columns that painted text takes.
func widthOf(painted string) int { return runewidth.StringWidth(stripansi.Strip(painted)) }

// Time formats epoch milliseconds; "-" if there are none.
func (s *Screen) Time(millis int64, layout string) string {
	if millis < 0 {
		return "-"
	}
	return time.UnixMilli(millis).In(s.Zone).Format(layout)
}

// Size formats a number of bytes.
func Size(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

// Count formats a number of things.
func Count[N int | int64](n N, noun string) string {
	if n != 1 && strings.HasSuffix(noun, "ch") {
		noun += "es"
	} else if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Span formats offsets of which the ends may be unknown.
func Span(first, last *int64) string {
	switch {
	case first == nil:
		return "-"
	case last == nil:
		return fmt.Sprintf("%d on", *first)
	case *first == *last:
		return fmt.Sprint(*first)
	}
	return fmt.Sprintf("%d-%d", *first, *last)
}
