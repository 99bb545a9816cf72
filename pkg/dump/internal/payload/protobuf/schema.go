// Package protobuf turns the wire format of Protocol Buffers into JSON, by the text
// of a .proto file.
//
// The JSON is Google's mapping, with the fields named as in the schema. A field
// that the schema lacks stands under its number, as a list.
package protobuf

import (
	"cmp"
	"fmt"
	"strings"

	"logtool/pkg/dump/internal/payload/text"
)

type kind uint8

const (
	named kind = iota // until it is known which of the next two
	messageKind
	enumKind
	int32Kind
	int64Kind
	uint32Kind
	uint64Kind
	sint32Kind
	sint64Kind
	boolKind
	fixed32Kind
	sfixed32Kind
	floatKind
	fixed64Kind
	sfixed64Kind
	doubleKind
	stringKind
	bytesKind
)

var scalars = map[string]kind{
	"int32": int32Kind, "int64": int64Kind, "uint32": uint32Kind, "uint64": uint64Kind, "sint32": sint32Kind, "sint64": sint64Kind, "bool": boolKind,
	"fixed32": fixed32Kind, "sfixed32": sfixed32Kind, "float": floatKind, "fixed64": fixed64Kind, "sfixed64": sfixed64Kind, "double": doubleKind,
	"string": stringKind, "bytes": bytesKind,
}

// definition is a message or an enum. A file is the message that holds its own.
type definition struct {
	name     string // in full
	fields   map[int32]*field
	required []*field
	nested   []*definition    // the messages in it, in order, but for the entries of maps
	symbols  map[int32]string // as JSON; nil for a message
}

type field struct {
	name            string
	number          int32
	kind            kind
	repeated, isMap bool
	oneof           int // from 1; 0 for none
	typeName, scope string
	of              *definition
}

// pool is the definitions of a file and of all that it imports.
type pool struct {
	types   map[string]*definition
	fields  []*field
	imports []string
}

// Compile reads a .proto file. Its imports come from find, or else are Google's well-known ones.
func Compile(schema string, find text.Finder) (text.Decoder, error) {
	p := &pool{types: map[string]*definition{}}
	file, err := p.parse(schema)
	if err != nil {
		return nil, err
	}
	// An import that only options need may be missing.
	var missing []string
	seen := map[string]bool{}
	for i := 0; i < len(p.imports); i++ {
		name := p.imports[i]
		if seen[name] {
			continue
		}
		seen[name] = true
		if imported, found := find(name); !found && !isBuiltIn(name) {
			missing = append(missing, name)
		} else if _, err := p.parse(imported); err != nil {
			return nil, fmt.Errorf("in %.100s: %w", name, err)
		}
	}
	for _, source := range builtIn {
		if _, err := p.parse(source); err != nil {
			return nil, err
		}
	}
	for _, f := range p.fields {
		if err := p.link(f); err != nil && missing != nil {
			return nil, fmt.Errorf("%w, and the import %.100s was not found", err, missing[0])
		} else if err != nil {
			return nil, err
		}
	}
	return func(dst, payload []byte) ([]byte, error) { return p.decode(dst, payload, file) }, nil
}

// link finds a field's type, from the innermost scope outwards.
func (p *pool) link(f *field) error {
	if f.kind != named {
		return nil
	}
	name, absolute := strings.CutPrefix(f.typeName, ".")
	for scope := f.scope; !absolute && scope != "" && f.of == nil; scope = scope[:max(strings.LastIndexByte(scope, '.'), 0)] {
		f.of = p.types[scope+"."+name]
	}
	if f.of = cmp.Or(f.of, p.types[name]); f.of == nil {
		return fmt.Errorf("the type %.100s is not defined", f.typeName)
	}
	if f.kind = messageKind; f.of.symbols != nil {
		f.kind = enumKind
	}
	return nil
}
