package dump

import (
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/segment/batch"
)

func TestAppendJSONOfEachTool(t *testing.T) {
	a := newAppendRun(t)
	fixture.Must(t, a.text(`{"offset":41,"timestamp":0,"key":"order-7","value":"{\"qty\":2}","headers":[{"key":"trace","value":"a1"},{"key":"n","value":null}]}
{"timestamp":-1,"key_base64":"/w==","value_base64":"","headers":[{"key":"b","value_base64":"/g=="}]}
{"offset":43,"key":null,"value_base64":"AAAAAAAA","control":"COMMIT"}
{"value":"gone","aborted":true}

{"topic":"t","partition":0,"offset":7,"tstype":"create","ts":12,"broker":1,"headers":["a","1","b",null],"key":null,"payload":"`+"\xff"+`\u00e9"}
{"ts":13,"key":"tombstone","payload":null}
{
  "topic": "t",
  "value": "from rpk",
  "headers": [
    {
      "key": "a",
      "value": "1"
    }
  ],
  "timestamp": 14
}
{"key":7,"value":{"a": [1.50]},"aborted":false}
`, Input{Format: JSON, Headers: []batch.RecordHeader{{Key: []byte("default")}}}))
	a.holds(
		`0@0 'order-7' '{"qty":2}' trace='a1' n=null`,
		`1@-1 "\xff" '' b="\xfe"`,
		`2@12 null "\xffé" a='1' b=null`,
		`3@13 'tombstone' null default=null`,
		`4@14 null 'from rpk' a='1'`,
		`5@9 '7' '{"a": [1.50]}' default=null`)
	if a.result.Skipped != 3 {
		t.Errorf("skipped %d lines, want 3", a.result.Skipped)
	}
}

func TestAppendJSONNamesTheBadLineAndTheCause(t *testing.T) {
	for bad, words := range map[string]string{
		`{"id":1}`:                            `"value", "value_base64" or kcat's "payload"`,
		`[{"value":1}]`:                       "JSON array",
		"[\n  {\"value\": 1}\n]":              "JSON array",
		"{ \"key\": 1,\n  \"value\": 1 }":     "several lines",
		"{\n  \"value\": 1":                   "no closing brace",
		`{"value":1},`:                        "not valid JSON",
		`plain`:                               "not a JSON object",
		`{"value_base64":"!"}`:                "base64",
		`{"value":"a","value_base64":"YQ=="}`: "both",
		`{"value":1,"timestamp":1.5}`:         "milliseconds",
		`{"value":1,"timestamp":-2}`:          "milliseconds",
		`{"value":1,"headers":["odd"]}`:       "no value",
		`{"value":1,"headers":[{"value":1}]}`: "no key",
		`{"value":1,"headers":"a=b"}`:         "not a list",
	} {
		a := newAppendRun(t)
		a.failed(a.text(`{"value":"a"}`+"\n\n"+bad+"\n"+`{"value":"later"}`, Input{Format: JSON}), "line 3 ", words)
		a.holds("0@9 null 'a'")
	}
}

func TestAppendJSONKeepsOffsetsThatRise(t *testing.T) {
	a, in := newAppendRun(t), Input{Format: JSON, KeepOffsets: true}
	fixture.Must(t, a.text(`{"offset":5,"value":1}`+"\n"+`{"offset":9,"value":2}`+"\n"+`{"offset":5000000000,"value":3}`, in))
	for bad, words := range map[string]string{
		`{"offset":5000000000,"value":4}`: "must rise", `{"value":4}`: `no "offset"`, `{"offset":"x","value":4}`: "whole number", `{"offset":9223372036854775807,"value":4}`: "line 1 ",
	} {
		a.failed(a.text(bad, in), words)
	}
	a.holds("5@9 null '1'", "9@9 null '2'", "5000000000@9 null '3'")
}

func TestAppendTakesTextHoweverItWasSaved(t *testing.T) {
	crlf := func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			s, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(s))
			fixture.Must(t, err)
			return s
		}
	}
	for name, save := range map[string]func(string) string{
		"CRLF":            crlf,
		"no last newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
		"UTF-8 mark":      func(s string) string { return "\ufeff" + s },
		"UTF-16LE":        utf16(unicode.LittleEndian),
		"UTF-16BE":        utf16(unicode.BigEndian),
	} {
		t.Run(name, func(t *testing.T) {
			a := newAppendRun(t)
			fixture.Must(t, a.text(save("ｚ\n😀\n"), Input{}))
			objects := save("{\"value\":\"é\"}\n \n\n{\n\t\"value\": \"上\"\n}\n")
			fixture.Must(t, a.from(t.Context(), iotest.OneByteReader(strings.NewReader(objects)), Input{Format: JSON}))
			a.holds("0@9 null 'ｚ'", "1@9 null '😀'", "2@9 null 'é'", "3@9 null '上'")
		})
	}
	a := newAppendRun(t)
	fixture.Must(t, a.text("\ufeff\xff", Input{}))
	fixture.Must(t, a.text("a\rb\r", Input{}))
	a.holds(`0@9 null "\xff"`, `1@9 null "a\rb"`)
	a.warned("CR but no LF")
}
