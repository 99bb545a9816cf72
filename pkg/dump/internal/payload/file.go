package payload

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"logtool/pkg/internal/source"
)

// file is one schema, which stands for every id. What it names lies in files around it.
type file struct {
	tree source.Tree
	dir  string
	*schema
}

// OfFile reads one schema, or what a registry answered: one version, or a list of them.
func OfFile(t source.Tree, path string, note func(error)) (*Catalog, error) {
	data, err := readText(t, path, maxKeptBytes/4)
	if err != nil {
		return nil, err
	}
	var answers []*schema
	if one := new(schema); json.Unmarshal(data, one) == nil && one.Text != "" {
		answers = []*schema{one}
	} else if json.Unmarshal(data, &answers) != nil || len(answers) == 0 || answers[0] == nil || answers[0].Text == "" {
		answers = []*schema{{Type: typeOf(path, data), Text: string(data)}}
	}
	if answers[0].ID != 0 {
		h := newHistory(note)
		for _, s := range answers {
			if err := h.add(cmp.Or(s, new(schema))); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
		}
		return newCatalog(h), nil
	}
	f := &file{t, filepath.Dir(t.Real(path)), answers[0]}
	decoder, _, err := f.compile(f)
	if err != nil {
		return nil, fmt.Errorf("%s: cannot be read as a schema of the type %s: %w", path, cmp.Or(f.Type, avroType), err)
	}
	return &Catalog{only: decoder}, nil
}

func readText(t source.Tree, path string, limit int64) ([]byte, error) {
	if info, err := t.Stat(path); err == nil && info.Size > limit {
		return nil, fmt.Errorf("%s: is larger than the limit of %d MiB on a file of schemas", path, limit>>20)
	}
	data, err := source.ReadFile(t, path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return data, err
}

// typeOf goes by the name, and for any but .avsc and .proto by the content.
func typeOf(path string, data []byte) string {
	var top struct {
		Fields, Symbols, Size json.RawMessage // of Avro's named types
	}
	trimmed := bytes.TrimSpace(data)
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case extension == ".avsc":
		return avroType
	case extension == ".proto" || extension != ".json" && bytes.IndexAny(trimmed, `{["`) != 0:
		return protobufType
	case json.Unmarshal(data, &top) != nil || top.Fields != nil || top.Symbols != nil || top.Size != nil:
		return avroType
	}
	return jsonType
}

func (f *file) byID(uint32) (*schema, error) { return f.schema, nil }

func (f *file) byReference(*schema, reference) (*schema, error) { return nil, nil }

// beside looks for an Avro type in NAME.avsc. Another name is a path from the
// file's directory; an import may also start above that.
func (f *file) beside(name string) (string, bool) {
	paths := []string{filepath.Join(f.dir, name)}
	switch cmp.Or(f.Type, avroType) {
	case protobufType:
		for dir := f.dir; filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
			paths = append(paths, filepath.Join(filepath.Dir(dir), name))
		}
	case avroType:
		paths = []string{paths[0] + ".avsc", filepath.Join(f.dir, name[strings.LastIndexByte(name, '.')+1:]+".avsc")}
	}
	for _, path := range paths {
		if data, err := readText(f.tree, path, maxSchemaBytes); err == nil {
			return string(data), true
		}
	}
	return "", false
}
