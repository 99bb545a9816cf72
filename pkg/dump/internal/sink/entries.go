package sink

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/fatih/color"

	"logtool/pkg/dump/internal/stream"
)

// An entry's text is a topic's name or id, which need no escaping. The writer
// keeps its first error for Flush.

func jsonEntries(w *bufio.Writer, _ Style, e *stream.Entries) {
	for _, i := range e.Selected {
		text, numbers := e.At(i)
		line, first := append(w.AvailableBuffer(), '{'), len(e.Columns)-len(numbers)
		if first > 0 {
			line = fmt.Appendf(line, `"%s":"%s",`, e.Columns[0], text)
		}
		for at, n := range numbers {
			line = fmt.Appendf(line, `"%s":%d,`, e.Columns[first+at], n)
		}
		_, _ = w.Write(append(line[:len(line)-1], "}\n"...))
	}
}

func tableEntries(w *bufio.Writer, s Style, e *stream.Entries) {
	heading := ""
	for _, name := range e.Columns {
		heading += fmt.Sprintf("%*s  ", columnWidth(name), strings.ToUpper(strings.ReplaceAll(name, "_", " ")))
	}
	_, _ = w.WriteString(s.paint(strings.TrimRight(heading, " "), color.Bold) + "\n")
	for _, i := range e.Selected {
		cell, numbers := e.At(i)
		for at, name := range e.Columns {
			if n := at - (len(e.Columns) - len(numbers)); n >= 0 {
				if cell = strconv.FormatInt(numbers[n], 10); name == "timestamp" && numbers[n] >= 0 {
					cell = time.UnixMilli(numbers[n]).In(s.Location).Format(timeLayout+".000 ") + cell
				}
			}
			_, _ = fmt.Fprintf(w, "%s%*s", spaces[:2*min(at, 1)], columnWidth(name), cell)
		}
		_ = w.WriteByte('\n')
	}
}

func columnWidth(name string) int {
	if strings.HasPrefix(name, "topic") {
		return -labelWidth
	} else if name == "timestamp" {
		return timeWidth + len(" 1767225600000")
	}
	return max(len(name), 10)
}
