package ingest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"logtool/pkg/segment/batch"
)

// JSON is that of logtool, kcat and rpk: an object a line, or indented objects
// one after another, as rpk and jq print them by default.
var JSON = &Format{true, func(e *encoder) parser {
	objects := &jsonParser{encoder: e, limit: 3*e.in.MaxRecordBytes + 1<<20}
	return &lineParser{encoder: e, limit: objects.limit, take: objects.take, unfinished: objects.unfinished}
}}

type jsonParser struct {
	*encoder
	limit   int64
	object  []byte // an indented one, so far
	startAt int64
}

// maxObjectLines ends an endless object of short lines well before its size does.
const maxObjectLines = 1 << 23

// Fields stay raw, because the library would replace bytes that are not UTF-8.
type jsonPair struct {
	Key         json.RawMessage `json:"key"`
	KeyBase64   json.RawMessage `json:"key_base64"`
	Value       json.RawMessage `json:"value"`
	ValueBase64 json.RawMessage `json:"value_base64"`
}

type jsonRecord struct {
	jsonPair
	Payload   json.RawMessage `json:"payload"` // kcat's value
	Offset    json.RawMessage `json:"offset"`
	Timestamp json.RawMessage `json:"timestamp"`
	TS        json.RawMessage `json:"ts"` // kcat's
	Headers   json.RawMessage `json:"headers"`
	Control   json.RawMessage `json:"control"`
	Aborted   json.RawMessage `json:"aborted"`
}

func (p *jsonParser) take(line []byte) error {
	text := bytes.Trim(line, " \t\r")
	switch {
	case p.object != nil:
		if p.object = append(append(growTwofold(p.object, len(line)+1), '\n'), line...); int64(len(p.object)) > p.limit || p.line-p.startAt > maxObjectLines {
			return &lineError{p.startAt, fmt.Errorf("the length of the object that starts here is %w", batch.ErrTooLarge)}
		}
		if !bytes.HasPrefix(line, []byte("}")) {
			return nil
		}
		object := p.object
		p.object = nil
		if err := p.record(object); err != nil {
			return &lineError{p.startAt, err}
		}
	case len(text) == 0:
		p.skipped++
	case string(text) == "{":
		p.object, p.startAt = []byte("{"), p.line
	case text[0] == '[':
		return errors.New("it starts a JSON array, and the input must be JSON Lines, an object a line: jq -c '.[]' makes those")
	case text[0] != '{':
		return fmt.Errorf("it is not a JSON object: %.40q", text)
	default:
		return p.record(text)
	}
	return nil
}

func (p *jsonParser) unfinished(whole bool) error {
	if p.object == nil {
		return nil
	} else if !whole {
		p.in.Warn(fmt.Errorf("the object that starts at line %d had not ended, and was not written", p.startAt))
		return nil
	}
	return &lineError{p.startAt, errors.New("the object that starts here has no closing brace at the start of a line; jq -c puts each object on one line")}
}

func isNull(raw json.RawMessage) bool { return raw == nil || string(raw) == "null" }
func isTrue(raw json.RawMessage) bool { return !isNull(raw) && string(raw) != "false" }

func (p *jsonParser) record(text []byte) (err error) {
	var in jsonRecord
	if err := json.Unmarshal(text, &in); err != nil {
		if errors.Is(json.NewDecoder(bytes.NewReader(text)).Decode(new(struct{})), io.ErrUnexpectedEOF) {
			return errors.New("the JSON object is cut short, or goes on over several lines; jq -c puts each object on one line")
		}
		return fmt.Errorf("it is not valid JSON: %w", err)
	}
	if in.Value == nil {
		in.Value = in.Payload
	}
	if in.Timestamp == nil {
		in.Timestamp = in.TS
	}
	switch {
	case in.Value == nil && in.ValueBase64 == nil:
		return errors.New(`it has no value: expected "value", "value_base64" or kcat's "payload". To store each whole line as a value, leave out --json`)
	case isTrue(in.Control) || isTrue(in.Aborted):
		p.skipped++
		return nil
	case p.in.KeepOffsets && isNull(in.Offset):
		return errors.New(`it has no "offset" to keep`)
	}
	var r batch.Record
	if r.Key, r.Value, err = in.decode(); err != nil {
		return err
	}
	if r.Headers, err = decodeHeaders(in.Headers); err != nil {
		return fmt.Errorf(`"headers": %w`, err)
	}
	if p.in.KeepOffsets {
		if r.Offset, err = strconv.ParseInt(string(in.Offset), 10, 64); err != nil {
			return fmt.Errorf(`"offset" is %.40s, not a whole number`, in.Offset)
		}
	}
	if !isNull(in.Timestamp) {
		if r.Timestamp, err = strconv.ParseInt(string(in.Timestamp), 10, 64); err != nil || r.Timestamp < -1 {
			return fmt.Errorf(`"timestamp" is %.40s, not milliseconds since the epoch as a whole number`, in.Timestamp)
		}
	}
	return p.add(&r, !isNull(in.Timestamp))
}

func (p *jsonPair) decode() (key, value []byte, err error) {
	if key, err = decodeField("key", p.Key, p.KeyBase64); err == nil {
		value, err = decodeField("value", p.Value, p.ValueBase64)
	}
	return key, value, err
}

func decodeField(name string, plain, encoded json.RawMessage) ([]byte, error) {
	if isNull(encoded) {
		return decodeBytes(plain), nil
	}
	if !isNull(plain) {
		return nil, fmt.Errorf(`it has both "%s" and "%[1]s_base64"`, name)
	}
	data, err := base64.StdEncoding.AppendDecode([]byte{}, decodeBytes(encoded))
	if err != nil || encoded[0] != '"' {
		return nil, fmt.Errorf(`"%s_base64" is not a string of base64`, name)
	}
	return data, nil
}

// decodeHeaders takes a list of objects, kcat's flat list of names and values,
// or one object.
func decodeHeaders(raw json.RawMessage) (headers []batch.RecordHeader, err error) {
	if isNull(raw) {
		return nil, nil
	}
	items, err := listItems(raw)
	for ; len(items) > 0 && err == nil; items = items[1:] {
		var h batch.RecordHeader
		if raw[0] == '[' && items[0][0] == '{' {
			var pair jsonPair
			if err = json.Unmarshal(items[0], &pair); err == nil {
				h.Key, h.Value, err = pair.decode()
			}
		} else if len(items) < 2 {
			return nil, errors.New("the last name has no value")
		} else {
			h.Key, h.Value, items = decodeBytes(items[0]), decodeBytes(items[1]), items[1:]
		}
		if headers = append(headers, h); h.Key == nil && err == nil {
			err = errors.New("a header has no key")
		}
	}
	return headers, err
}

// listItems gives an array's elements, or an object's names and values, in order.
func listItems(raw json.RawMessage) (items []json.RawMessage, err error) {
	const maxItems = 1 << 20
	if raw[0] != '[' && raw[0] != '{' {
		return nil, errors.New("it is not a list")
	}
	d := json.NewDecoder(bytes.NewReader(raw))
	for _, err = d.Token(); err == nil && d.More(); {
		var item json.RawMessage
		if start := d.InputOffset(); raw[0] == '{' && len(items)%2 == 0 {
			_, err = d.Token()
			item = bytes.TrimLeft(raw[start:d.InputOffset()], ", \t\r\n")
		} else {
			err = d.Decode(&item)
		}
		if items = append(items, item); len(items) > maxItems {
			err = fmt.Errorf("their number is %w of %d", batch.ErrTooLarge, maxItems)
		}
	}
	return items, err
}

// decodeBytes gives a valid JSON string's bytes, whether or not they are UTF-8;
// nil for null; and the text of any other value.
func decodeBytes(raw json.RawMessage) []byte {
	if isNull(raw) {
		return nil
	} else if raw[0] != '"' {
		return raw
	}
	rest := raw[1 : len(raw)-1]
	if bytes.IndexByte(rest, '\\') < 0 {
		return rest
	}
	out := make([]byte, 0, len(rest))
	unit := func(escape []byte) rune {
		n, _ := strconv.ParseUint(string(escape[2:6]), 16, 16)
		return rune(n)
	}
	for {
		at := bytes.IndexByte(rest, '\\')
		if at < 0 {
			return append(out, rest...)
		}
		if out, rest = append(out, rest[:at]...), rest[at:]; rest[1] != 'u' {
			out, rest = append(out, "\"\\/\b\f\n\r\t"[bytes.IndexByte([]byte(`"\/bfnrt`), rest[1])]), rest[2:]
			continue
		}
		r := unit(rest)
		if rest = rest[6:]; utf16.IsSurrogate(r) && bytes.HasPrefix(rest, []byte(`\u`)) && utf16.DecodeRune(r, unit(rest)) != utf8.RuneError {
			r, rest = utf16.DecodeRune(r, unit(rest)), rest[6:]
		}
		out = utf8.AppendRune(out, r)
	}
}
