package dump

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/segment/batch"
)

func framed(id byte, payload string) []byte { return append([]byte{0, 0, 0, 0, id}, payload...) }

// partitionOf writes records, numbered from first, as a directory of that name.
func partitionOf(t *testing.T, name string, first int64, records ...batch.Record) string {
	dir := filepath.Join(t.TempDir(), name)
	var lines bytes.Buffer
	for i, r := range records {
		line, err := json.Marshal(map[string]any{"offset": first + int64(i), "timestamp": 1, "key_base64": r.Key, "value_base64": r.Value})
		fixture.Must(t, err)
		lines.Write(append(line, '\n'))
	}
	_, err := Append(t.Context(), dir, &lines, Input{Format: JSON, KeepOffsets: true})
	fixture.Must(t, err)
	return dir
}

func version(subject string, id int, schema, more string) batch.Record {
	return batch.Record{
		Key:   fmt.Appendf(nil, `{"keytype":"SCHEMA","subject":%q,"version":1,"magic":1}`, subject),
		Value: fmt.Appendf(nil, `{"subject":%q,"version":1,"id":%d,"schema":%q%s}`, subject, id, schema, more),
	}
}

// outcome is all that a run printed and said.
func outcome(t *testing.T, o Options, paths ...string) (printed, said string, result Result) {
	var out, warnings strings.Builder
	o.Warn = func(err error) { fmt.Fprintln(&warnings, "warning:", err) }
	result, err := Write(t.Context(), &out, paths, o)
	if err != nil {
		fmt.Fprintln(&warnings, "error:", err)
	}
	return out.String(), warnings.String(), result
}

const (
	cityEnum   = `{"type":"enum","name":"City","symbols":["Berlin","Oslo"]}`
	tripRecord = `{"type":"record","name":"Trip","fields":[{"name":"to","type":"City"}]}`
	toCities   = `,"references":[{"name":"City","subject":"a/city","version":1}]`
)

func TestSchemasOutliveTheirSubjects(t *testing.T) {
	city, trip := version("a/city", 1, cityEnum, ""), version("trip", 2, tripRecord, toCities)
	schemas := partitionOf(t, "_schemas-0", 0,
		batch.Record{Key: []byte(`{"keytype":"NOOP","magic":0}`)}, city, trip,
		version("trip", 2, tripRecord, toCities+`,"deleted":true`),
		batch.Record{Key: []byte(`{"keytype":"DELETE_SUBJECT","subject":"a/city","magic":0}`), Value: []byte(`{"subject":"a/city","version":1}`)},
		batch.Record{Key: trip.Key}, batch.Record{Key: city.Key},
		version("a/city", 3, `{"type":"enum","name":"City","symbols":["Lima"]}`, ""), version("trip", 4, tripRecord, toCities),
		version("point", 5, `{"type":"integer"}`, `,"schemaType":"JSON"`),
		version("line", 6, `{"items":{"$ref":"point.json"}}`, `,"schemaType":"JSON","references":[{"name":"point.json","subject":"point","version":1}]`),
		version(":.other:trip", 2, `"int"`, ""),
		version("loop", 7, `"int"`, `,"references":[{"name":"loop","subject":"loop","version":1}]`))
	data := partitionOf(t, "trips-0", 0,
		batch.Record{Value: framed(2, "\x00")}, batch.Record{Value: framed(4, "\x00")},
		batch.Record{Value: framed(6, "[1, 2]")}, batch.Record{Value: framed(6, `[""]`)}, batch.Record{Value: framed(7, "\x02")})
	got, said, result := outcome(t, Options{Format: Value, Schemas: filepath.Dir(schemas)}, data)
	if want := "{\"to\":\"Berlin\"}\n{\"to\":\"Lima\"}\n[1,2]\n\x00\x00\x00\x00\x06[\"\"]\n1\n"; got != want || result.Undecoded != 1 || !strings.Contains(said, "id 2 was given twice") {
		t.Errorf("%q, %+v\n%s", got, result, said)
	}
}

func TestFiltersSeeDecodedTextAndOwnUpToTheRest(t *testing.T) {
	schemas := partitionOf(t, "_schemas-0", 0, version("a/city", 1, cityEnum, ""), version("trip", 2, tripRecord, toCities))
	data := partitionOf(t, "trips-0", 0,
		batch.Record{Key: framed(1, "\x02"), Value: framed(2, "\x00")},
		batch.Record{Key: []byte("plain"), Value: framed(2, "\x02")},
		batch.Record{Key: framed(1, "\x00"), Value: framed(9, "")},
		batch.Record{Key: framed(0, "\x00\x00\x07"), Value: []byte("text")})
	for _, c := range []struct {
		o         Options
		offsets   string
		undecoded int64
	}{
		{Options{}, "0123", 1},
		{Options{Grep: regexp.MustCompile(`^\{"to":"Oslo`)}, "1", 1},
		{Options{Grep: regexp.MustCompile("plain|text")}, "13", 1},
		{Options{Grep: regexp.MustCompile("schema_id")}, "", 1},
		{Options{Key: []byte("Oslo")}, "0", 0},
		{Options{Key: framed(1, "\x00")}, "2", 1},
		{Options{Tail: new(int64(1))}, "3", 0},
	} {
		c.o.Format, c.o.Schemas = JSON, schemas
		got, _, result := outcome(t, c.o, data)
		offsets := ""
		for _, r := range consumed(t, []byte(got)) {
			offsets += fmt.Sprint(r.Offset)
		}
		if offsets != c.offsets || result.Undecoded != c.undecoded {
			t.Errorf("%+v: offsets %q, %+v", c.o, offsets, result)
		}
	}
	got, _, _ := outcome(t, Options{Format: JSON, Schemas: schemas}, data)
	for _, want := range []string{
		`"decoded":{"key_schema_id":1,"key":"Oslo","value_schema_id":2,"value":{"to":"Berlin"}}}`,
		`"decoded":{"key_schema_id":1,"key":"Berlin"},"note":"the value's schema 9 is not known"}`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in\n%s", want, got)
		}
	}
}

func TestRegistry(t *testing.T) {
	const password = "s3/cr#t?@"
	var asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		user, given, _ := r.BasicAuth()
		switch {
		case strings.HasPrefix(r.RequestURI, "/down"):
			panic(http.ErrAbortHandler)
		case user != "me" || given != password:
			http.Error(w, "no login with "+given, http.StatusUnauthorized)
		case r.RequestURI == "/sr/schemas/ids/2":
			_, _ = fmt.Fprintf(w, `{"schema":%q%s}`, tripRecord, toCities)
		case r.RequestURI == "/sr/subjects/a%2Fcity/versions/1?deleted=true":
			_, _ = w.Write(version("a/city", 1, cityEnum, "").Value)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	var records []batch.Record
	for range 50 {
		records = append(records, batch.Record{Value: framed(2, "\x02")}, batch.Record{Value: framed(8, "")})
	}
	data, host := partitionOf(t, "trips-0", 0, records...), server.Listener.Addr().String()
	for _, login := range []string{password, "s3%2Fcr%23t%3F%40"} {
		asked.Store(0)
		got, said, result := outcome(t, Options{Format: Value, Schemas: "http://me:" + login + "@" + host + "/sr/"}, data)
		if strings.Count(got, `{"to":"Oslo"}`) != 50 || result.Undecoded != 50 || asked.Load() != 3 || strings.Count(said, "\n") != 11 {
			t.Errorf("%+v after %d requests\n%s", result, asked.Load(), said)
		}
	}
	refused := func(source, want string) {
		got, said, _ := outcome(t, Options{Schemas: source}, data, data)
		if got != "" || !strings.HasPrefix(said, "error:") || strings.Count(said, want) != 1 || strings.Contains(said, "hunter") {
			t.Errorf("%s: %s%s", source, got, said)
		}
	}
	refused("http://me:hunter2@"+host, "401 Unauthorized")
	refused("http://me:hunter2@"+host+":x", "not of the form")
	refused("htp://me:hunter2@"+host, "starts with http://")
	refused("me:hunter2@"+host, "starts with http://")
	refused("http://me:hunter2@"+host+"/down", "cannot be reached")
}

func TestSchemaFilesAsTheyAreSaved(t *testing.T) {
	data, dir := partitionOf(t, "trips-0", 0, batch.Record{Key: framed(1, "\x00"), Value: framed(2, "\x02")}), t.TempDir()
	wide := "\xff\xfe" + strings.Join(strings.Split(tripRecord, ""), "\x00") + "\x00"
	fixture.Write(t, filepath.Join(dir, "City.avsc"), []byte(cityEnum))
	for name, text := range map[string]string{
		"trip.avsc": tripRecord, "marked.avsc": "\ufeff" + tripRecord + " \r\n", "wide.avsc": wide, "trip.json": tripRecord, "trip": tripRecord,
		"by-id.json": fmt.Sprintf(`{"schema":%q}`, tripRecord),
		"all.json":   fmt.Sprintf("[%s,%s]", version("trip", 2, tripRecord, toCities).Value, version("a/city", 1, cityEnum, "").Value),
	} {
		fixture.Write(t, filepath.Join(dir, name), []byte(text))
		if got, said, _ := outcome(t, Options{Format: Value, Schemas: filepath.Join(dir, name)}, data); got != `{"to":"Oslo"}`+"\n" || said != "" {
			t.Errorf("%s: %q, %s", name, got, said)
		}
	}
}
