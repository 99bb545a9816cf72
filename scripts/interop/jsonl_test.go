//go:build interop

package interop

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"
	"unicode/utf8"

	"logtool/pkg/segment/batch"
)

// jsonPair is a key and a value, as dump prints them and append reads them.
type jsonPair struct {
	Key         *string `json:"key"`
	KeyBase64   []byte  `json:"key_base64"`
	Value       *string `json:"value"`
	ValueBase64 []byte  `json:"value_base64"`
}

type jsonRecord struct {
	jsonPair
	Offset    int64      `json:"offset"`
	Timestamp int64      `json:"timestamp"`
	Headers   []jsonPair `json:"headers"`
	Control   string     `json:"control"`
}

func (p jsonPair) bytes() (key, value []byte) {
	key, value = p.KeyBase64, p.ValueBase64
	if p.Key != nil {
		key = []byte(*p.Key)
	}
	if p.Value != nil {
		value = []byte(*p.Value)
	}
	return key, value
}

// fromJSONLines returns the data records among the lines.
func fromJSONLines(t *testing.T, data []byte) []record {
	t.Helper()
	var records []record
	for line := range bytes.Lines(data) {
		parsed := parse[jsonRecord](t, line)
		if parsed.Control != "" {
			continue
		}
		r := record{Offset: parsed.Offset, Timestamp: parsed.Timestamp}
		r.Key, r.Value = parsed.bytes()
		for _, h := range parsed.Headers {
			key, value := h.bytes()
			r.Headers = append(r.Headers, batch.RecordHeader{Key: key, Value: value})
		}
		records = append(records, r)
	}
	return records
}

func toJSONLines(t *testing.T, records []record) io.Reader {
	t.Helper()
	var lines bytes.Buffer
	for _, r := range records {
		headers := []map[string]any{}
		for _, h := range r.Headers {
			headers = append(headers, jsonFields(h.Key, h.Value))
		}
		fields := jsonFields(r.Key, r.Value)
		fields["timestamp"], fields["headers"] = r.Timestamp, headers
		check(t, json.NewEncoder(&lines).Encode(fields))
	}
	return &lines
}

func jsonFields(key, value []byte) map[string]any {
	fields := map[string]any{}
	for name, data := range map[string][]byte{"key": key, "value": value} {
		switch {
		case data == nil:
			fields[name] = nil
		case utf8.Valid(data):
			fields[name] = string(data)
		default:
			fields[name+"_base64"] = data
		}
	}
	return fields
}

func dumped(t *testing.T, args ...string) []record {
	t.Helper()
	return fromJSONLines(t, logtool(t, append([]string{"dump", "--json"}, args...)...))
}
