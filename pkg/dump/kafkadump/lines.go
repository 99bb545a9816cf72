package kafkadump

import (
	"fmt"
	"strconv"
)

// lines gathers text for stdout.
type lines struct{ buf []byte }

func (l *lines) text(s string) { l.buf = append(l.buf, s...) }

func (l *lines) number(label string, n int64) { l.buf = appendNumber(l.buf, label, n) }

func (l *lines) boolean(label string, v bool) {
	l.buf = strconv.AppendBool(append(l.buf, label...), v)
}

// optional prints a Java OptionalLong.
func (l *lines) optional(label string, n int64, present bool) {
	if l.text(label); present {
		l.number("OptionalLong[", n)
		l.text("]")
	} else {
		l.text("OptionalLong.empty")
	}
}

func (l *lines) printf(format string, args ...any) { l.buf = fmt.Appendf(l.buf, format, args...) }

func appendNumber(dst []byte, label string, n int64) []byte {
	return strconv.AppendInt(append(dst, label...), n, 10)
}
