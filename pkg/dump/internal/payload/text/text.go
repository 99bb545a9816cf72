// Package text is the JSON that a payload becomes, and the limits that keep a
// hostile payload or schema from taking all memory or the stack.
package text

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"logtool/pkg/dump/internal/escape"
)

// MaxDepth bounds the nesting of a payload and of a schema.
const MaxDepth = 500

// The reasons that all encodings share. None quotes a payload.
var (
	ErrDeep  = fmt.Errorf("it nests deeper than the limit of %d", MaxDepth)
	ErrLarge = errors.New("decoded, it is larger than the limit")
	ErrShort = errors.New("it ends too soon")
	ErrUTF8  = errors.New("a string is not UTF-8")
)

// Room is how long a payload's text may be. An item may take no bytes at all, so
// a payload's own length bounds nothing.
func Room(payload []byte) int { return max(8<<20, 4*len(payload)) }

// Decoder appends a payload as one JSON value. It is safe for concurrent use.
type Decoder func(dst, payload []byte) ([]byte, error)

// Finder gives the text of a schema that another names, if it has it.
type Finder func(name string) (schema string, found bool)

// String appends a string, and reports whether it is UTF-8.
func String(dst, s []byte) (_ []byte, valid bool) {
	const piece = 48 << 10
	dst = append(dst, '"')
	switch {
	case len(s) < 16 && escape.Plain(s): // too short to repay the call
		dst, valid = append(dst, s...), true
	case len(s) <= piece:
		dst, valid = escape.JSON(dst, s, false)
	default: // escaping reserves six times what it is given
		for part := range slices.Chunk(s, piece) {
			dst, _ = escape.JSON(dst, part, true)
		}
		valid = utf8.Valid(s)
	}
	return append(dst, '"'), valid
}

// Quote is a name from a schema, as a string.
func Quote(name string) string {
	quoted, _ := escape.JSON([]byte(`"`), []byte(name), true)
	return string(quoted) + `"`
}

// Bytes appends bytes as a string of base64.
func Bytes(dst, b []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), b), '"')
}

// Float appends a number of so many bits, or a string for what JSON has no number for.
func Float(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	case size != 0 && size < 1e-6 || size >= 1e21:
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	case bits == 64 && f > 0 && f < 1e12:
		// Prices and counts are common. Up to 15 digits, a decimal that reads back as f is its shortest.
		if n := int64(f*100 + 0.5); float64(n)/100 == f {
			return hundredths(dst, n)
		}
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

func hundredths(dst []byte, n int64) []byte {
	switch dst = strconv.AppendInt(dst, n/100, 10); {
	case n%100 == 0:
		return dst
	case n%10 == 0:
		return append(dst, '.', byte('0'+n/10%10))
	}
	return append(dst, '.', byte('0'+n/10%10), byte('0'+n%10))
}

// Close ends a list or an object, each of whose members is followed by a comma.
func Close(dst []byte, bracket byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst = dst[:last]
	}
	return append(dst, bracket)
}

// InField names the innermost field in which decoding failed.
func InField(name string, err error) error {
	if _, named := errors.AsType[fieldError](err); named {
		return err
	}
	return fieldError{fmt.Errorf("in the field %.100s, %w", name, err)}
}

type fieldError struct{ error }

func (e fieldError) Unwrap() error { return e.error }
