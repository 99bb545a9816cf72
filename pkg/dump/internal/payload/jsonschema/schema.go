// Package jsonschema holds a JSON payload against the shape that a JSON Schema gives it.
//
// It checks type, enum, const, required, properties, additionalProperties, items, allOf
// and $ref, and that one of anyOf or oneOf fits. Other keywords refuse nothing.
package jsonschema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"logtool/pkg/dump/internal/payload/text"
)

// Schemas and payloads are free JSON, so they are read as such.
type object = map[string]any

// shape is a schema. A nil one takes anything.
type shape struct {
	never      bool
	types      []any
	values     []any // nil for any
	required   []any
	properties map[string]*shape
	others     *shape // of properties
	items      *shape
	all        []*shape
	either     [][]*shape
}

type document struct {
	name string
	tree any
}

type target struct {
	from *document
	ref  string
}

// compiler follows references from a list, so that a long chain of them takes no stack.
type compiler struct {
	find      text.Finder
	documents map[string]*document
	targets   map[target]*shape
	pending   []func() error
	shapes    int
}

// Compile reads a schema. Those that it refers to come from find.
func Compile(schema string, find text.Finder) (text.Decoder, error) {
	c := &compiler{find: find, documents: map[string]*document{}, targets: map[target]*shape{}}
	d, err := c.read("", schema)
	if err != nil {
		return nil, err
	}
	root := c.refer(d, "#")
	for i := 0; i < len(c.pending); i++ {
		if err := c.pending[i](); err != nil {
			return nil, err
		}
	}
	return root.decode, nil
}

func (c *compiler) read(name, schema string) (*document, error) {
	d := &document{name: name}
	if err := json.Unmarshal([]byte(schema), &d.tree); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	c.documents[name] = d
	c.noteIDs(d.tree)
	return d, nil
}

// noteIDs makes a document of each part that has a name of its own.
func (c *compiler) noteIDs(tree any) {
	o, _ := tree.(object)
	if id, _ := o["$id"].(string); id != "" && id[0] != '#' {
		id = strings.TrimSuffix(id, "#")
		c.documents[id] = cmp.Or(c.documents[id], &document{id, tree})
	}
	for _, part := range o {
		c.noteIDs(part)
	}
}

// refer gives the shape that a $ref will stand for.
func (c *compiler) refer(from *document, ref string) *shape {
	key := target{from, ref}
	if c.targets[key] == nil {
		s := new(shape)
		c.targets[key], c.pending = s, append(c.pending, func() error {
			name, pointer, _ := strings.Cut(ref, "#")
			d, err := c.open(from, name)
			if err != nil {
				return err
			}
			tree, found := follow(d.tree, pointer)
			if !found {
				return fmt.Errorf("the reference %.100s leads nowhere", ref)
			}
			return c.fill(s, d, tree, 0)
		})
	}
	return c.targets[key]
}

func (c *compiler) open(from *document, name string) (*document, error) {
	if name == "" {
		return from, nil
	}
	names := []string{path.Join(path.Dir(from.name), name), name}
	root, _ := from.tree.(object)
	id, _ := root["$id"].(string)
	if base, err := url.Parse(id); err == nil && base.IsAbs() {
		if full, err := base.Parse(name); err == nil {
			names = append(names, full.String())
		}
	}
	for _, name := range names {
		if d := c.documents[name]; d != nil {
			return d, nil
		} else if schema, found := c.find(name); found {
			return c.read(name, schema)
		}
	}
	return nil, fmt.Errorf("the reference %.100s was not found", name)
}

// follow goes down a JSON pointer. An anchor's name stands for any value.
func follow(tree any, pointer string) (_ any, found bool) {
	if pointer != "" && pointer[0] != '/' {
		return true, true
	}
	for _, step := range strings.Split(pointer, "/")[1:] {
		if plain, err := url.PathUnescape(step); err == nil {
			step = plain
		}
		list, _ := tree.([]any)
		o, _ := tree.(object)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			tree = list[i]
		} else if tree, found = o[strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")]; !found {
			return nil, false
		}
	}
	return tree, true
}

// maxShapes bounds what references to overlapping parts can make of a small schema.
const maxShapes = 1 << 16

func (c *compiler) fill(s *shape, d *document, tree any, depth int) (err error) {
	o, isObject := tree.(object)
	takes, isBool := tree.(bool)
	if c.shapes++; depth > text.MaxDepth {
		return text.ErrDeep
	} else if c.shapes > maxShapes {
		return fmt.Errorf("it has more than %d parts", maxShapes)
	} else if s.never = isBool && !takes; !isObject && !isBool {
		return errors.New("a schema is neither an object nor a boolean")
	}
	part := func(tree any) (s *shape) {
		if tree != nil && err == nil {
			s = new(shape)
			err = c.fill(s, d, tree, depth+1)
		}
		return s
	}
	parts := func(keyword string) (all []*shape) {
		list, _ := o[keyword].([]any)
		for _, tree := range list {
			all = append(all, part(tree))
		}
		return all
	}
	if ref, given := o["$ref"].(string); given { // up to draft 7, nothing beside it counts
		s.all = []*shape{c.refer(d, ref)}
		return nil
	}
	if s.types, _ = o["type"].([]any); s.types == nil && o["type"] != nil {
		s.types = []any{o["type"]}
	}
	s.values, _ = o["enum"].([]any)
	if only, given := o["const"]; given {
		s.values = []any{only}
	}
	s.required, _ = o["required"].([]any)
	properties, _ := o["properties"].(object)
	s.properties = make(map[string]*shape, len(properties))
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		s.properties[name] = part(properties[name])
	}
	if o["patternProperties"] == nil {
		s.others = part(o["additionalProperties"])
	}
	if _, tuple := o["items"].([]any); !tuple && o["prefixItems"] == nil {
		s.items = part(o["items"])
	}
	s.all, s.either = parts("allOf"), [][]*shape{parts("anyOf"), parts("oneOf")}
	return err
}
