// Package avro turns Avro's binary encoding straight into JSON, by the writer's schema.
//
// A union is the value of its branch, with no wrapper. Bytes are base64, a decimal
// and a UUID are strings, and other logical types are the type beneath them.
package avro

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"logtool/pkg/dump/internal/payload/text"
)

type kind uint8

const (
	undefined kind = iota
	null
	boolean
	int32s
	int64s
	float32s
	float64s
	bytes
	str
	record
	enum
	array
	mapping
	union
	fixed
)

var kinds = map[string]kind{
	"null": null, "boolean": boolean, "int": int32s, "long": int64s, "float": float32s, "double": float64s, "bytes": bytes, "string": str,
	"record": record, "error": record, "enum": enum, "array": array, "map": mapping, "fixed": fixed,
}

type node struct {
	kind    kind
	parts   []*node  // a record's fields, a union's branches, or the one type of a collection's items
	names   []string // of those fields, or an enum's symbols
	labels  []string // the same as JSON, a field's with its colon
	size    int64    // of a fixed
	logical string
	scale   int
}

// A schema is free JSON, so it is read as such.
type object = map[string]any

type parser struct {
	named map[string]*node
	used  []use
}

// use is a name that stands for a type, which may be defined later or in another schema.
type use struct {
	at          **node
	name, space string
}

// Compile reads a schema. Named types that it lacks come from references, or else from find.
func Compile(schema string, references []string, find text.Finder) (text.Decoder, error) {
	p, root := &parser{named: map[string]*node{}}, new(node)
	err := p.document(&root, schema)
	for _, reference := range references {
		err = cmp.Or(err, p.document(new(*node), reference))
	}
	for i := 0; i < len(p.used) && err == nil; i++ {
		u := p.used[i]
		if p.lookUp(u) == nil {
			if more, found := find(fullName(u.name, u.space)); found {
				err = p.document(new(*node), more)
			}
		}
		if *u.at = p.lookUp(u); *u.at == nil && err == nil {
			err = fmt.Errorf("the type %.100s is not defined", u.name)
		}
	}
	if err != nil {
		return nil, err
	}
	return root.decode, nil
}

func (p *parser) lookUp(u use) *node {
	return cmp.Or(p.named[fullName(u.name, u.space)], p.named[u.name])
}

func fullName(name, space string) string {
	if space == "" || strings.Contains(name, ".") {
		return name
	}
	return space + "." + name
}

func (p *parser) document(at **node, schema string) error {
	var tree any
	if err := json.Unmarshal([]byte(schema), &tree); err != nil {
		return fmt.Errorf("it is not JSON: %w", err)
	}
	return p.parse(at, tree, "", 0)
}

func (p *parser) parse(at **node, tree any, space string, depth int) (err error) {
	if depth > text.MaxDepth {
		return text.ErrDeep
	}
	switch tree := tree.(type) {
	case string:
		if k := kinds[tree]; k != undefined && k < record {
			*at = &node{kind: k}
		} else {
			p.used = append(p.used, use{at, tree, space})
		}
		return nil
	case []any:
		*at = &node{kind: union, parts: make([]*node, len(tree))}
		for i := 0; i < len(tree) && err == nil; i++ {
			if err = p.parse(&(*at).parts[i], tree[i], space, depth+1); err == nil && (*at).parts[i] != nil && (*at).parts[i].kind == union {
				err = errors.New("a union holds a union")
			}
		}
		return err
	case object:
		name, _ := tree["type"].(string)
		if kinds[name] == undefined {
			return p.parse(at, tree["type"], space, depth+1)
		}
		*at = &node{kind: kinds[name]}
		return p.fill(*at, tree, space, depth+1)
	}
	return errors.New("a type is missing, or is no name, list or object")
}

func (p *parser) fill(n *node, o object, space string, depth int) (err error) {
	if n.kind == record || n.kind == enum || n.kind == fixed {
		if space, err = p.define(n, o, space); err != nil {
			return err
		}
	}
	n.logical, _ = o["logicalType"].(string)
	if scale, _ := o["scale"].(float64); scale >= 0 && scale <= maxDecimal {
		n.scale = int(scale)
	} else {
		n.logical = ""
	}
	switch n.kind {
	case array, mapping:
		n.parts = make([]*node, 1)
		return p.parse(&n.parts[0], o[map[kind]string{array: "items", mapping: "values"}[n.kind]], space, depth)
	case fixed:
		size, given := o["size"].(float64)
		if n.size = int64(size); !given || size < 0 || size >= 1<<31 {
			return errors.New("a fixed has no proper size")
		}
	case enum:
		symbols, _ := o["symbols"].([]any)
		for _, symbol := range symbols {
			name, _ := symbol.(string)
			n.labels = append(n.labels, text.Quote(name))
		}
	case record:
		return p.fields(n, o, space, depth)
	}
	return nil
}

// define notes a named type, and gives the namespace of what lies in it.
func (p *parser) define(n *node, o object, space string) (string, error) {
	const maxName = 1000 // a namespace is copied into each name in it
	name, _ := o["name"].(string)
	if own, given := o["namespace"].(string); given {
		space = own
	}
	if name == "" || len(name)+len(space) > maxName {
		return "", errors.New("a record, enum or fixed has no proper name")
	}
	name = fullName(name, space)
	p.named[name] = cmp.Or(p.named[name], n)
	return name[:max(strings.LastIndexByte(name, '.'), 0)], nil
}

func (p *parser) fields(n *node, o object, space string, depth int) error {
	fields, given := o["fields"].([]any)
	if !given {
		return errors.New("a record has no list of fields")
	}
	n.parts = make([]*node, len(fields))
	for i, field := range fields {
		f, _ := field.(object)
		name, _ := f["name"].(string)
		if name == "" {
			return errors.New("a field has no name")
		}
		n.names, n.labels = append(n.names, name), append(n.labels, text.Quote(name)+":")
		if err := p.parse(&n.parts[i], f["type"], space, depth); err != nil {
			return text.InField(name, err)
		}
	}
	return nil
}
