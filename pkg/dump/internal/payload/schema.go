package payload

import (
	"cmp"
	"errors"
	"fmt"

	"logtool/pkg/dump/internal/payload/avro"
	"logtool/pkg/dump/internal/payload/jsonschema"
	"logtool/pkg/dump/internal/payload/protobuf"
	"logtool/pkg/dump/internal/payload/text"
)

// The limits on a schema together with those that it refers to.
const (
	maxSchemaBytes = 2 << 20
	maxReferences  = 1000
)

// The registry's names for the encodings.
const (
	avroType     = "AVRO"
	protobufType = "PROTOBUF"
	jsonType     = "JSON"
)

var errLargeSchema = fmt.Errorf("it is past the limit of %d MiB or %d references", maxSchemaBytes>>20, maxReferences)

// schema is how a registry answers, and how it stores a version in its topic.
type schema struct {
	ID         uint32      `json:"id"`
	Subject    string      `json:"subject"`
	Version    int         `json:"version"`
	Type       string      `json:"schemaType"`
	Text       string      `json:"schema"`
	References []reference `json:"references"`

	order int // among those of a topic
}

type reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// store is where schemas are kept. It gives nil for one that it does not have.
type store interface {
	byID(id uint32) (*schema, error)
	byReference(from *schema, to reference) (*schema, error)
	// beside gives a schema that another names without a reference.
	beside(name string) (string, bool)
}

// failure is the store's own, which says nothing of any schema.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// compile gives an id's decoder and the length of its schemas. An error reads on from "schema N".
func compile(s store, id uint32) (decoder text.Decoder, size int, err error) {
	root, err := s.byID(id)
	if err == nil && root == nil {
		return nil, 0, errors.New("is not known")
	} else if err == nil {
		decoder, size, err = root.compile(s)
	}
	if err != nil && !errors.As(err, new(failure)) {
		err = fmt.Errorf("cannot be used: %w", err)
	}
	return decoder, size, err
}

func (root *schema) compile(s store) (decoder text.Decoder, size int, err error) {
	var texts []string
	named, seen := map[string]string{}, map[reference]bool{}
	for queue := []*schema{root}; len(queue) > 0; queue = queue[1:] {
		for _, to := range queue[0].References {
			if seen[to] {
				continue
			}
			found, err := s.byReference(queue[0], to)
			if err != nil {
				return nil, 0, err
			} else if found == nil {
				return nil, 0, fmt.Errorf("it refers to version %d of the subject %.200s, which is not known", to.Version, to.Subject)
			}
			seen[to], named[to.Name], texts, queue = true, cmp.Or(named[to.Name], found.Text), append(texts, found.Text), append(queue, found)
			if size += len(found.Text); size > maxSchemaBytes || len(seen) > maxReferences {
				return nil, 0, errLargeSchema
			}
		}
	}
	if size += len(root.Text); size > maxSchemaBytes {
		return nil, 0, errLargeSchema
	}
	find := func(name string) (schema string, found bool) {
		if schema, found = named[name]; !found {
			schema, found = s.beside(name)
			size += len(schema)
		}
		return schema, found && size <= maxSchemaBytes
	}
	switch cmp.Or(root.Type, avroType) {
	case avroType:
		decoder, err = avro.Compile(root.Text, texts, find)
	case protobufType:
		decoder, err = protobuf.Compile(root.Text, find)
	case jsonType:
		decoder, err = jsonschema.Compile(root.Text, find)
	default:
		err = fmt.Errorf("its type %.40q is not AVRO, PROTOBUF or JSON", root.Type)
	}
	if size > maxSchemaBytes {
		return nil, 0, errLargeSchema
	}
	return decoder, size, err
}
