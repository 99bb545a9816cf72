package stream

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"logtool/pkg/dump/internal/escape"
	"logtool/pkg/segment/batch"
)

// Filter is the conditions that look inside records.
type Filter struct {
	key, quotedKey []byte
	headers        []batch.RecordHeader
	grep           *regexp.Regexp
	inHeaders      bool // grep searches them too
	// A regular expression is slow, so it runs only on text that holds one of the
	// strings that every match must.
	needles [][]byte
	fold    bool
}

// NewFilter returns nil if there are no conditions.
func NewFilter(key []byte, grep *regexp.Regexp, headers []batch.RecordHeader) *Filter {
	if key == nil && grep == nil && len(headers) == 0 {
		return nil
	}
	f := &Filter{key: key, headers: headers, grep: grep}
	f.quotedKey, _ = escape.JSON([]byte(`:"`), key, true)
	f.quotedKey = append(f.quotedKey, '"')
	if grep == nil {
		return f
	}
	if tree, err := syntax.Parse(grep.String(), syntax.Perl); err == nil {
		for _, needle := range f.required(tree) {
			f.needles = append(f.needles, []byte(needle))
		}
	}
	for i, needle := range f.needles {
		if f.fold {
			f.needles[i] = lower(nil, needle)
		}
	}
	return f
}

// InHeaders says whether the regular expression also searches each header's name and value. It returns f.
func (f *Filter) InHeaders(search bool) *Filter {
	if f != nil {
		f.inHeaders = search
	}
	return f
}

// required lists strings of which every match holds one; nil if it knows none.
func (f *Filter) required(re *syntax.Regexp) (needles []string) {
	switch re.Op {
	case syntax.OpLiteral:
		folds := re.Flags&syntax.FoldCase != 0
		// Beyond ASCII, and for k and s, folding is more than lower case. The
		// replacement character stands for any bad byte.
		for _, piece := range strings.FieldsFunc(string(re.Rune), func(r rune) bool { return r == '\uFFFD' || folds && (r > '~' || strings.ContainsRune("kKsS", r)) }) {
			needles = longer(needles, []string{piece})
		}
		f.fold = f.fold || folds
	case syntax.OpCapture, syntax.OpPlus:
		return f.required(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return f.required(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			needles = longer(needles, f.required(sub))
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			some := f.required(sub)
			if needles = append(needles, some...); some == nil {
				return nil
			}
		}
	}
	return needles
}

// longer picks the list whose shortest string is longer.
func longer(a, b []string) []string {
	shortest := func(list []string) int {
		if list == nil {
			return 0
		}
		return len(slices.MinFunc(list, func(x, y string) int { return len(x) - len(y) }))
	}
	if shortest(b) > shortest(a) {
		return b
	}
	return a
}

// lower sets the bit that makes a letter lower case, in every byte. That also
// merges some bytes that are no letters, which only lets a little more through.
func lower(dst, b []byte) []byte {
	dst = append(dst[:0], b...)
	rest := dst
	for ; len(rest) >= 8; rest = rest[8:] {
		binary.NativeEndian.PutUint64(rest, binary.NativeEndian.Uint64(rest)|0x2020202020202020)
	}
	for i := range rest {
		rest[i] |= 0x20
	}
	return dst
}

func (f *Filter) matches(r *batch.Record, decoded []byte, scratch *[]byte) bool {
	if f.key != nil && (r.Key == nil || !bytes.Equal(r.Key, f.key)) {
		_, key, _ := bytes.Cut(decoded, []byte(`,"key":{`))
		if key, _, _ = bytes.Cut(key, []byte(`},"value":`)); !bytes.Contains(key, f.quotedKey) {
			return false
		}
	}
	return f.hasHeaders(r) && (f.grep == nil || f.greps(r, decoded, scratch))
}

func (f *Filter) hasHeaders(r *batch.Record) bool {
	for _, want := range f.headers {
		if !slices.ContainsFunc(r.Headers, func(h batch.RecordHeader) bool {
			return bytes.Equal(h.Key, want.Key) && (want.Value == nil || h.Value != nil && bytes.Equal(h.Value, want.Value))
		}) {
			return false
		}
	}
	return true
}

func (f *Filter) greps(r *batch.Record, decoded []byte, scratch *[]byte) bool {
	if f.inHeaders && slices.ContainsFunc(r.Headers, func(h batch.RecordHeader) bool { return f.finds(h.Key, scratch) || f.finds(h.Value, scratch) }) {
		return true
	}
	if len(decoded) > 0 {
		return f.finds(decoded, scratch)
	}
	return f.finds(r.Value, scratch) || f.finds(r.Key, scratch)
}

func (f *Filter) finds(text []byte, scratch *[]byte) bool {
	haystack := text
	if f.fold {
		*scratch = lower(*scratch, text)
		haystack = *scratch
	}
	likely := f.needles == nil || slices.ContainsFunc(f.needles, func(needle []byte) bool { return bytes.Contains(haystack, needle) })
	return text != nil && likely && f.grep.Match(text)
}
