package jsonschema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"unicode/utf8"

	"logtool/pkg/dump/internal/payload/text"
)

// maxValues bounds the tree that a payload becomes while it is checked.
const maxValues = 1 << 18

var errSlow = errors.New("checking it takes more steps than the limit")

func (s *shape) decode(dst, payload []byte) ([]byte, error) {
	if !utf8.Valid(payload) {
		return dst, text.ErrUTF8
	} else if len(payload) > maxValues && count(payload) > maxValues {
		return dst, text.ErrLarge
	}
	var tree any
	if err := json.Unmarshal(payload, &tree); err != nil { // whose words quote the payload
		return dst, errors.New("it is not JSON")
	}
	c := checker{steps: 1<<16 + 64*len(payload)}
	if err := c.check(s, tree, 0); c.stopped != nil {
		return dst, c.stopped
	} else if err != nil {
		return dst, err
	}
	out := bytes.NewBuffer(dst)
	err := json.Compact(out, payload)
	return out.Bytes(), err
}

// count is about how many values there are.
func count(payload []byte) (n int) {
	for i, inString := 0, false; i < len(payload); i++ {
		switch c := payload[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case !inString && (c == ',' || c == '[' || c == '{'):
			n++
		}
	}
	return n
}

// checker counts its steps, since a small schema can ask for vastly many.
type checker struct {
	steps   int
	stopped error
}

func (c *checker) check(s *shape, v any, depth int) error {
	if s == nil {
		return nil
	}
	o, _ := v.(object)
	list, _ := v.([]any)
	if c.steps -= 1 + len(o) + len(list) + (len(s.types)+len(s.values)+len(s.required))/16; c.steps < 0 {
		c.stopped = errSlow
	} else if depth > text.MaxDepth {
		c.stopped = text.ErrDeep
	}
	switch {
	case c.stopped != nil:
		return c.stopped
	case s.never:
		return errors.New("there is a value where none is allowed")
	case s.types != nil && !slices.ContainsFunc(s.types, func(name any) bool { return isA(v, name) }):
		return errors.New("a value is not of the schema's type")
	case s.values != nil && !slices.ContainsFunc(s.values, func(allowed any) bool { return reflect.DeepEqual(v, allowed) }):
		return errors.New("a value is none of those allowed")
	}
	for _, item := range list {
		if err := c.check(s.items, item, depth+1); err != nil {
			return err
		}
	}
	if o != nil {
		if err := c.members(s, o, depth+1); err != nil {
			return err
		}
	}
	for _, part := range s.all {
		if err := c.check(part, v, depth+1); err != nil {
			return err
		}
	}
	for _, choices := range s.either {
		if choices != nil && !slices.ContainsFunc(choices, func(choice *shape) bool { return c.check(choice, v, depth+1) == nil }) {
			return errors.New("a value fits none of the choices")
		}
	}
	return nil
}

func (c *checker) members(s *shape, o object, depth int) error {
	for _, required := range s.required {
		name, _ := required.(string)
		if _, given := o[name]; !given {
			return text.InField(name, errors.New("a value is required"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if property, known := s.properties[name]; known {
			if err := c.check(property, o[name], depth); err != nil {
				return text.InField(name, err)
			}
		} else if err := c.check(s.others, o[name], depth); err != nil {
			return fmt.Errorf("beside the named properties, %w", err)
		}
	}
	return nil
}

func isA(v, name any) bool {
	switch v := v.(type) {
	case bool:
		return name == "boolean"
	case float64:
		return name == "number" || name == "integer" && v == math.Trunc(v)
	case string:
		return name == "string"
	case []any:
		return name == "array"
	case object:
		return name == "object"
	}
	return name == "null"
}
