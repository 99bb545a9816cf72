package protobuf

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"logtool/pkg/dump/internal/payload/text"
)

// token matches space or a comment; or, as its group, a string, a word or one sign.
var token = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^(?:\s+|//[^\n]*|/\*.*?(?:\*/|$)|("(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?|[\w.]+|.))`)
})

// A full name is copied into each name under it, so both are bounded.
const (
	maxName  = 1000
	maxTypes = 1 << 15
)

// parser reads what decoding needs of a .proto file, and passes over options,
// services and extensions. After an error it has no more input.
type parser struct {
	*pool
	source string
	at     int
	word   string // the next token; "" at the end
	oneofs int
	err    error
}

func (p *pool) parse(source string) (*definition, error) {
	r, file := &parser{pool: p, source: source}, new(definition)
	for r.next(); r.word != ""; {
		switch word := r.next(); word {
		case "package":
			file.name = r.name()
			r.expect(";")
		case "import":
			_ = r.accept("public") || r.accept("weak") || r.accept("option")
			p.imports = append(p.imports, strings.Trim(r.next(), `"'`))
			r.expect(";")
		case "message":
			r.message(file, r.name(), 0)
		case "enum":
			r.enum(file)
		case "syntax", "edition", "option", "service", "extend":
			r.skip()
		case ";", "export", "local":
		default:
			r.fail("%.40q begins no statement", word)
		}
	}
	return file, r.err
}

func (r *parser) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %w", 1+strings.Count(r.source[:r.at], "\n"), fmt.Errorf(format, args...))
	}
	r.word, r.at = "", len(r.source)
}

// next takes a token. There must be one, but for the first call.
func (r *parser) next() (word string) {
	if word, r.word = r.word, ""; word == "" && r.at > 0 {
		r.fail("%w", text.ErrShort)
	}
	for r.word == "" && r.at < len(r.source) {
		match := token().FindStringSubmatch(r.source[r.at:])
		r.word, r.at = match[1], r.at+len(match[0])
	}
	return word
}

func (r *parser) accept(word string) bool { return r.word == word && r.next() != "" }

func (r *parser) expect(word string) {
	if !r.accept(word) {
		r.fail("%.40q stands where %s should", r.word, word)
	}
}

func (r *parser) name() string {
	if r.word == "" || len(r.word) > maxName || !strings.Contains("._abcdefghijklmnopqrstuvwxyz", strings.ToLower(r.word[:1])) {
		r.fail("%.40q is not a name", r.word)
	}
	return r.next()
}

// number reads "= N", any options, and nothing of what follows them.
func (r *parser) number() int32 {
	r.expect("=")
	sign := ""
	if r.accept("-") {
		sign = "-"
	}
	n, err := strconv.ParseInt(sign+r.word, 0, 32)
	if err != nil {
		r.fail("%.40q is not a number of 32 bits", r.word)
	}
	if r.next(); r.word == "[" {
		r.skipTo("]")
	}
	return int32(n)
}

// skip passes over the rest of a statement.
func (r *parser) skip() { r.skipTo(";}") }

func (r *parser) skipTo(ends string) {
	for open := 0; r.err == nil; {
		word := r.next()
		switch word {
		case "{", "[":
			open++
		case "}", "]":
			open--
		}
		if open <= 0 && len(word) == 1 && strings.Contains(ends, word) {
			return
		}
	}
}

// define notes a type. Of two with one name the first stands.
func (r *parser) define(in *definition, name string, d *definition) *definition {
	if d.name = strings.TrimPrefix(in.name+"."+name, "."); len(d.name) > maxName {
		r.fail("a name is longer than %d bytes", maxName)
	} else if len(r.types) >= maxTypes {
		r.fail("there are more than %d types", maxTypes)
	}
	r.types[d.name] = cmp.Or(r.types[d.name], d)
	return d
}

func (r *parser) enum(in *definition) {
	e := r.define(in, r.name(), &definition{symbols: map[int32]string{}})
	for r.expect("{"); r.err == nil && !r.accept("}"); {
		if r.accept(";") {
			continue
		}
		if name := r.name(); r.word == "=" {
			n := r.number()
			e.symbols[n] = cmp.Or(e.symbols[n], text.Quote(name))
		} else {
			r.skip()
		}
	}
}

func (r *parser) message(in *definition, name string, depth int) *definition {
	m := r.define(in, name, &definition{fields: map[int32]*field{}})
	in.nested = append(in.nested, m)
	r.body(m, 0, depth+1)
	return m
}

// body reads what stands between the braces of a message, or of one of its oneofs.
func (r *parser) body(m *definition, oneof, depth int) {
	if depth > text.MaxDepth {
		r.fail("%w", text.ErrDeep)
	}
	for r.expect("{"); r.err == nil && !r.accept("}"); {
		switch r.word {
		case ";", "export", "local":
			r.next()
		case "option", "reserved", "extensions", "extend":
			r.skip()
		case "message":
			r.next()
			r.message(m, r.name(), depth)
		case "enum":
			r.next()
			r.enum(m)
		case "oneof":
			r.next()
			r.name()
			r.oneofs++
			r.body(m, r.oneofs, depth+1)
		default:
			r.field(m, oneof, depth)
		}
	}
}

func (r *parser) field(m *definition, oneof, depth int) {
	f := &field{oneof: oneof, repeated: r.accept("repeated")}
	if !r.accept("optional") && r.accept("required") {
		m.required = append(m.required, f)
	}
	typeName := r.name()
	if typeName == "map" && r.accept("<") {
		entry := &definition{name: m.name, fields: map[int32]*field{}}
		key := r.add(entry, &field{name: "key", number: 1}, r.name())
		if key.kind == named || key.kind == bytesKind || key.kind == floatKind || key.kind == doubleKind {
			r.fail("a map's key is no integer, bool or string")
		}
		r.expect(",")
		r.add(entry, &field{name: "value", number: 2}, r.name())
		r.expect(">")
		f.isMap, f.of = true, entry
	}
	f.name = r.name()
	if f.number = r.number(); typeName == "group" && r.word == "{" {
		f.of, f.name = r.message(m, f.name, depth), strings.ToLower(f.name)
	} else {
		r.expect(";")
	}
	r.add(m, f, typeName)
}

func (r *parser) add(m *definition, f *field, typeName string) *field {
	if f.kind, f.typeName, f.scope = scalars[typeName], typeName, m.name; f.of != nil {
		f.kind = messageKind
	}
	if f.number <= 0 || m.fields[f.number] != nil {
		r.fail("the number %d of the field %s is taken, or below 1", f.number, f.name)
	}
	m.fields[f.number], r.fields = f, append(r.fields, f)
	return f
}
