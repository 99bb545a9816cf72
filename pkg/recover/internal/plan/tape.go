package plan

import (
	"encoding/binary"
	"strings"

	"logtool/pkg/internal/source"
)

// tape records values or plays them back, so that one list of fields serves both
// ways. It never leaves the process.
type tape struct {
	recorded
	reading bool
	dir     string // with which most texts begin
}

type recorded struct {
	data    []byte
	sources []source.Opener
}

func integer[T int | int32 | int64](t *tape, n *T) {
	if !t.reading {
		t.data = binary.AppendVarint(t.data, int64(*n))
		return
	}
	value, size := binary.Varint(t.data)
	*n, t.data = T(value), t.data[size:]
}

func (t *tape) number(n *int64) { integer(t, n) }

func (t *tape) flag(set *bool) {
	n := 0
	if *set {
		n = 1
	}
	if integer(t, &n); t.reading {
		*set = n == 1
	}
}

func (t *tape) bytes(b *[]byte) {
	n := len(*b)
	if integer(t, &n); t.reading {
		*b, t.data = t.data[:n:n], t.data[n:]
	} else {
		t.data = append(t.data, *b...)
	}
}

func (t *tape) texts(all ...*string) {
	for _, text := range all {
		rest, under := strings.CutPrefix(*text, t.dir)
		b := []byte(rest)
		t.flag(&under)
		if t.bytes(&b); t.reading && under {
			*text = t.dir + string(b)
		} else if t.reading {
			*text = string(b)
		}
	}
}

func (t *tape) source(s *source.Opener) {
	if t.reading {
		*s, t.sources = t.sources[0], t.sources[1:]
	} else {
		t.sources = append(t.sources, *s)
	}
}

func list[T any](t *tape, items *[]T, each func(*T)) {
	n := len(*items)
	if integer(t, &n); t.reading && n > 0 {
		*items = make([]T, n)
	}
	for i := range *items {
		each(&(*items)[i])
	}
}

func optional[T any](t *tape, item **T, with func(*T)) {
	there := *item != nil
	if t.flag(&there); there && t.reading {
		*item = new(T)
	}
	if there {
		with(*item)
	}
}
