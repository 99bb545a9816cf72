package payload

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"logtool/pkg/internal/fixture/fuzzing"
	"logtool/pkg/internal/vfs"
)

// A payload becomes JSON, or stays bytes for a reason.
func FuzzAvro(f *testing.F) {
	f.Add(`["null","double",{"type":"map","values":{"type":"enum","name":"a.E","symbols":["x"]}},{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}]`, "\x04\x02\x02k\x00\x00")
	fuzzEncoding(f, avroType)
}

func FuzzProtobuf(f *testing.F) {
	f.Add(`message A { google.protobuf.Any a = 1; google.protobuf.Value v = 2; map<int32, A> m = 3; google.protobuf.Duration d = 4; }`,
		"\x00\x0a\x05\x0a\x01A\x12\x00\x12\x02\x08\x00\x1a\x02\x08\x01\x22\x02\x08\x01")
	fuzzEncoding(f, protobufType)
}

func FuzzJSONSchema(f *testing.F) { fuzzEncoding(f, jsonType) }

func fuzzEncoding(f *testing.F, kind string) {
	for _, c := range cases {
		// One that runs up to a limit takes a thousand times as long as the others.
		if c.kind == kind && len(c.schema)+len(c.payload) < 1000 && !strings.Contains(c.want, "limit") {
			f.Add(c.schema, c.payload)
		}
	}
	f.Fuzz(func(t *testing.T, schema, payload string) {
		fuzzing.Bound(t, 128, len(schema)+len(payload))
		if value, _ := decodeOne(t, kind, schema, payload); !utf8.ValidString(value) {
			t.Fatalf("%q is not UTF-8", value)
		}
	})
}

// A file of schemas, or of a registry's answers, is refused or decodes to JSON.
func FuzzSchemaFile(f *testing.F) {
	f.Add(`[{"id":1,"schema":"\"B\"","references":[{"name":"B","subject":"b","version":1}]},{"id":2,"subject":"b","version":1,"schema":"{\"type\":\"fixed\",\"name\":\"B\",\"size\":1}"},null]`)
	f.Add(`{"id":1,"subject":":.c:s","schemaType":"PROTOBUF","schema":"message A {}"}`)
	f.Add("\ufeff" + `{"$ref":"schemas#/a","a":true}`)
	f.Add("\xff\xfe\"\x00i\x00n\x00t\x00\"\x00")
	f.Add(`import "schemas"; message A {}`)
	f.Fuzz(func(t *testing.T, text string) {
		fuzzing.Bound(t, 128, len(text))
		c, err := OfFile(vfs.Host, filepath.Join(fuzzing.Dir(t, fuzzing.Files{"schemas": []byte(text)}), "schemas"), func(error) {})
		if err != nil {
			return
		}
		if p, err := c.Decode(nil, nil, []byte("\x00\x00\x00\x00\x01\x00")); err != nil || (p.BadValue == nil) != json.Valid(p.JSON) {
			t.Fatalf("%.200s with %v, %v", p.JSON, p.BadValue, err)
		}
	})
}

// Whatever a password holds, it is sent as it was typed and is no part of the address. Nothing connects.
func FuzzRegistryURL(f *testing.F) {
	f.Add("s/e+c@r:t", "127.0.0.1:8081/path/")
	f.Add("%2f%", "[::1]")
	f.Fuzz(func(t *testing.T, password, place string) {
		plain, plainErr := OfRegistry(t.Context(), "http://"+place)
		c, err := OfRegistry(t.Context(), "http://me:"+password+"@"+place)
		if strings.Contains(place, "@") {
			return
		} else if (err == nil) != (plainErr == nil) || err != nil && err.Error() != plainErr.Error() {
			t.Fatalf("with a login %v, and without %v", err, plainErr)
		} else if err != nil {
			return
		}
		r := c.store.(*registry)
		if sent, _ := r.user.Password(); r.base != plain.store.(*registry).base || r.user.Username() != "me" || sent != password && !strings.Contains(password, "%") {
			t.Fatalf("%q goes to %s", sent, r.base)
		}
	})
}
