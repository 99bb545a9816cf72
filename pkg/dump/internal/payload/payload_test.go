package payload

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func long(n int64) string { return string(binary.AppendVarint(nil, n)) }

// doubling is a type that takes no bytes, and whose text doubles at each of its levels.
func doubling(levels int) string {
	schema := `{"type":"record","name":"T0","fields":[]}`
	for i := 1; i <= levels; i++ {
		schema = fmt.Sprintf(`{"type":"record","name":"T%d","fields":[{"name":"a","type":%s},{"name":"b","type":"T%d"}]}`, i, schema, i-1)
	}
	return schema
}

func branching(levels int) string {
	var parts []string
	for i := range levels {
		parts = append(parts, fmt.Sprintf(`"%d":{"allOf":[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[2]d"}]}`, i, i+1))
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/0","$defs":{%s,"%d":true}}`, strings.Join(parts, ","), levels)
}

func nested(levels int) (message string) {
	for range levels {
		message = "\x0a" + string(binary.AppendUvarint(nil, uint64(len(message)))) + message
	}
	return message
}

const (
	nulls  = `{"type":"array","items":"null"}`
	order  = `{"type":"record","name":"Order","fields":[{"name":"id","type":"int"},{"name":"to","type":["null","string"]}]}`
	tree   = `syntax = "proto3"; message Tree { Tree inner = 1; string name = 2; repeated int32 n = 3; oneof o { Tree left = 4; bool right = 5; } }`
	person = `{"type":"object","required":["name"],"additionalProperties":false,"definitions":{"a/b":{"enum":["x",1]}},
		"properties":{"name":{"type":"string"},"age":{"oneOf":[{"type":"null"},{"type":"integer"}]},"tags":{"items":{"$ref":"#/definitions/a~1b"}},"boss":{"$ref":"#"}}}`
)

// A case wants JSON, or the end of a reason.
var cases = []struct{ kind, schema, payload, want string }{
	{avroType, order, "\x0e\x02\x04hi", `{"id":7,"to":"hi"}`},
	{avroType, order, "\x0e\x02\x06hi", "in the field to, it ends too soon"},
	{avroType, order, "\x0e\x02\x01", "in the field to, it ends too soon"},
	{avroType, order, "\x0e\x04", "in the field to, a union has no such branch"},
	{avroType, order, "\x0e\x00\x00", "1 of its 3 bytes are left over"},
	{avroType, order, "\x0e\x02\x02\xff", "a string is not UTF-8"},
	{avroType, order, long(1<<31) + "\x00", "an int has more than 32 bits"},
	{avroType, `"bytes"`, "abc", `"YWJj"`},
	{avroType, `{"type":"bytes","logicalType":"decimal","precision":4,"scale":3}`, "\xfb", `"-0.005"`},
	{avroType, `{"type":"bytes","logicalType":"decimal","scale":2000000000}`, "\xfb", `"+w=="`},
	{avroType, nulls, long(2) + long(0), `[null,null]`},
	{avroType, nulls, long(1 << 62), "larger than the limit"},
	{avroType, nulls, long(-1<<63) + long(0), "larger than the limit"},
	{avroType, nulls, strings.Repeat(long(1<<20), 1000), "larger than the limit"},
	{avroType, doubling(60), "", "larger than the limit"},
	{avroType, `{"type":"record","name":"R","fields":[{"name":"r","type":"R"}]}`, "", "deeper than the limit of 500"},
	{avroType, `{"type":"fixed","name":"F","size":2000000000}`, "a", "it ends too soon"},
	{avroType, strings.Repeat(`{"type":"array","items":`, 600) + `"int"` + strings.Repeat("}", 600), "", "deeper than the limit of 500"},
	{avroType, `"Other"`, "", "cannot be used: the type Other is not defined"},
	{avroType, `"` + strings.Repeat("x", maxSchemaBytes) + `"`, "", "past the limit of 2 MiB or 1000 references"},

	{protobufType, tree, "\x00\x18\x01\x12\x01a\x1a\x02\x02\x03\x12\x01b", `{"name":"b","n":[1,2,3]}`},
	{protobufType, tree, "\x00\x22\x02\x18\x01\x28\x01\x22\x02\x18\x02", `{"left":{"n":[2]}}`},
	{protobufType, tree, "\x00\x48\x07\x4a\x01a", `{"9":[7,"YQ=="]}`},
	{protobufType, tree, "\x00\x10\x01", "in the field name, the wire type is not that of the schema"},
	{protobufType, tree, "\x00\x12\xff\xff\xff\xff\x7f", "it ends too soon"},
	{protobufType, tree, "\x00\x00", "a field has no proper tag"},
	{protobufType, tree, "\x02\x02", "its indexes name no message of the schema"},
	{protobufType, tree, long(1 << 60), "its indexes name no message of the schema"},
	{protobufType, tree, "", "its indexes name no message of the schema"},
	{protobufType, tree, "\x00" + nested(600), "deeper than the limit of 500"},
	{protobufType, tree, "\x00" + strings.Repeat("\x0b", 100_000), "deeper than the limit of 500"},
	{protobufType, tree, "\x00" + strings.Repeat("\x18\x01", 1<<19), "larger than the limit"},
	{protobufType, `package google.protobuf; message Struct { Struct s = 1; }`, "\x00", "deeper than the limit of 500"},
	{protobufType, `message A { required int32 a = 1; }`, "\x00", "in the field a, a value is required"},
	{protobufType, `edition = "2023"; import "google/type/money.proto"; message A { google.type.Money m = 1; }`, "\x00\x0a\x02\x10\x05", `{"m":{"units":"5"}}`},
	{protobufType, `import "b.proto"; message A { B b = 1; }`, "\x00", "the type B is not defined, and the import b.proto was not found"},
	{protobufType, "message A {\n int32 a = 1\n}", "\x00", `line 3: "}" stands where ; should`},
	{protobufType, strings.Repeat("message A {", 10_000), "\x00", "a name is longer than 1000 bytes"},
	{protobufType, "message A {" + strings.Repeat("oneof o {", 10_000), "\x00", "deeper than the limit of 500"},
	{protobufType, "message A { option x = {", "\x00", "it ends too soon"},

	{jsonType, person, `{ "name": "a", "age": 12345678901234567890,` + "\n" + `"tags": ["x", 1.0], "boss": {"name": "b"} }`, `{"name":"a","age":12345678901234567890,"tags":["x",1.0],"boss":{"name":"b"}}`},
	{jsonType, person, `{"name":1}`, "in the field name, a value is not of the schema's type"},
	{jsonType, person, `{"name":"a","boss":{}}`, "in the field name, a value is required"},
	{jsonType, person, `{"name":"a","age":1.5}`, "in the field age, a value fits none of the choices"},
	{jsonType, person, `{"name":"a","tags":["y"]}`, "in the field tags, a value is none of those allowed"},
	{jsonType, person, `{"name":"a","secret":1}`, "beside the named properties, there is a value where none is allowed"},
	{jsonType, person, `{"name":secret}`, "it is not JSON"},
	{jsonType, `true`, "[" + strings.Repeat("[],", 1<<19) + "0]", "larger than the limit"},
	{jsonType, `{"$ref":"#"}`, `1`, "deeper than the limit of 500"},
	{jsonType, branching(60), `1`, "more steps than the limit"},
	{jsonType, `{"$ref":"https://example.com/other.json"}`, `1`, "the reference https://example.com/other.json was not found"},
	{"XML", `<a/>`, ``, `its type "XML" is not AVRO, PROTOBUF or JSON`},
}

func decodeOne(t testing.TB, kind, text, payload string) (value string, reason error) {
	h := newHistory(nil)
	if err := h.add(&schema{ID: 1, Type: kind, Text: text}); err != nil {
		t.Fatal(err)
	}
	p, err := newCatalog(h).Decode(nil, nil, []byte("\x00\x00\x00\x00\x01"+payload))
	if err != nil || (p.BadValue == nil) != json.Valid(p.JSON) || p.BadValue != nil && len(p.JSON) > 0 {
		t.Fatalf("%.200s with %v, %v", p.JSON, p.BadValue, err)
	}
	return string(p.Value), p.BadValue
}

func TestPayloadsDecodeOrSayWhyNot(t *testing.T) {
	for _, c := range cases {
		if got, reason := decodeOne(t, c.kind, c.schema, c.payload); got != c.want && (reason == nil || !strings.HasSuffix(reason.Error(), c.want)) {
			t.Errorf("%.60s on %.40q: %.200s, %v; want %s", c.schema, c.payload, got, reason, c.want)
		}
	}
}
