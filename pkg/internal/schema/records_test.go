package schema

import (
	"bytes"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/segment/batch"
)

var goTypes = map[kind]reflect.Kind{
	kindBool: reflect.Bool, kindInt8: reflect.Int8, kindInt16: reflect.Int16, kindInt32: reflect.Int32, kindInt64: reflect.Int64,
	kindUint16: reflect.Uint16, kindUUID: reflect.Array, kindString: reflect.String, kindStruct: reflect.Struct,
}

// The binding goes by position and Go type, so new tables must not get past this.
func TestStructsMatchTheTables(t *testing.T) {
	var match func(typ reflect.Type, skip int, fields []field)
	match = func(typ reflect.Type, skip int, fields []field) {
		if typ.NumField() != skip+len(fields) {
			t.Fatalf("%v has %d fields, and its table %d", typ, typ.NumField()-skip, len(fields))
		}
		for i, f := range fields {
			m := typ.Field(skip + i)
			element, wrapper := m.Type, m.Type.Kind()
			if wrapper == reflect.Slice || wrapper == reflect.Pointer {
				element = element.Elem()
			}
			zero := slices.Contains([]string{"", "null", "[]", "false", `"` + UUID{}.String() + `"`}, f.unset) && (f.unset != "[]" || !f.nullable)
			if !strings.EqualFold(m.Name, f.name) || element.Kind() != goTypes[f.kind] || f.array != (wrapper == reflect.Slice) ||
				(f.nullable && !f.array) != (wrapper == reflect.Pointer) || !zero && !reflect.Zero(m.Type).CanInt() {
				t.Errorf("%v.%s cannot stand for %+v", typ, m.Name, f)
			}
			if f.kind == kindStruct {
				match(element, 0, f.fields)
			}
		}
	}
	for id, r := range typedMetadata {
		if r != nil {
			typ, table := reflect.TypeOf(r).Elem(), metadataRecords[id]
			if match(typ, 1, table.value.fields); typ.Name() != table.name || table.value.flexible != 0 {
				t.Errorf("%v cannot stand for %s", typ, table.name)
			}
		}
	}
	for id, r := range typedControls {
		if r != nil {
			match(reflect.TypeOf(r).Elem(), 0, controls[id].value.fields)
		}
	}
}

func decodeTyped(topic Topic, key, value []byte) (Record, error) {
	if topic == None {
		return DecodeControl(key, value)
	}
	return DecodeMetadata(value)
}

func TestBrokersRecordsComeBackTheSame(t *testing.T) {
	seen := map[reflect.Type]bool{}
	for _, pattern := range []string{"*/__cluster_metadata-0/*.log", "*/__cluster_metadata-0/*.checkpoint", "*/bootstrap.checkpoint"} {
		for _, path := range fixture.Glob(t, fixture.Root(), pattern) {
			for _, b := range fixture.Split(t, fixture.Read(t, path)) {
				decoded, err := new(batch.Decoder).Decode(b.Data)
				check(t, err)
				topic := Metadata
				if b.Attributes.Has(batch.Control) {
					topic = None
				}
				for _, r := range decoded.Records {
					typed, err := decodeTyped(topic, r.Key, r.Value)
					if check(t, err); typed == nil {
						continue
					}
					seen[reflect.TypeOf(typed)] = true
					if key, value, err := Encode(typed); err != nil || !bytes.Equal(key, r.Key) || !bytes.Equal(value, r.Value) {
						t.Errorf("%s, offset %d: %+v: %v\n got %x %x\nwant %x %x", filepath.Base(path), r.Offset, typed, err, key, value, r.Key, r.Value)
					}
				}
			}
		}
	}
	if len(seen) < 10 {
		t.Errorf("only %v were met", seen)
	}
}

// Some of Kafka's cases hold unknown tags, or are garbled in ways that it takes.
// Those must not grow, and must read the same.
func TestKafkasCasesComeBackTheSame(t *testing.T) {
	exact := map[reflect.Type]int{}
	for _, c := range kafkaCases(t) {
		if c.topic != None && c.topic != Metadata {
			continue
		}
		typed, err := decodeTyped(c.topic, c.key, c.value)
		text, textErr := appendJSON(nil, c.topic, c.key, c.value)
		if typed != nil && textErr != nil || err != nil && textErr == nil {
			t.Errorf("%x: typed: %v; as text: %v", c.value, err, textErr)
		}
		if typed == nil {
			continue
		}
		key, value, err := Encode(typed)
		check(t, err)
		if bytes.Equal(value, c.value) {
			exact[reflect.TypeOf(typed)]++
		} else if again, _ := appendJSON(nil, c.topic, key, value); len(value) > len(c.value) || !bytes.Equal(again, text) {
			t.Errorf("%s\n got %x\nwant %x", text, value, c.value)
		}
	}
	for _, r := range slices.Concat(typedMetadata, typedControls) {
		if r != nil && exact[reflect.TypeOf(r)] == 0 {
			t.Errorf("no %T came back byte for byte", r)
		}
	}
}

func TestEncodeRefusesWhatItCannotSay(t *testing.T) {
	for _, r := range []Record{
		&TopicRecord{Version: 1},
		&TopicRecord{Name: strings.Repeat("x", maxString+1)},
		&PartitionRecord{Directories: []UUID{{1}}},
	} {
		if _, _, err := Encode(r); err == nil {
			t.Errorf("%.40v was written", r)
		}
	}
}
