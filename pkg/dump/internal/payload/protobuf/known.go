package protobuf

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"logtool/pkg/dump/internal/payload/text"
)

const google = "google.protobuf."

// builtIn is the types that a registry takes for granted, and does not store.
var builtIn = []string{`package google.protobuf;
	message Timestamp { int64 seconds = 1; int32 nanos = 2; }
	message Duration { int64 seconds = 1; int32 nanos = 2; }
	message Empty {}
	message Any { string type_url = 1; bytes value = 2; }
	message FieldMask { repeated string paths = 1; }
	message Struct { map<string, Value> fields = 1; }
	message ListValue { repeated Value values = 1; }
	message Value { oneof kind { NullValue null_value = 1; double number_value = 2; string string_value = 3;
		bool bool_value = 4; Struct struct_value = 5; ListValue list_value = 6; } }
	enum NullValue { NULL_VALUE = 0; }
	message DoubleValue { double value = 1; } message FloatValue { float value = 1; }
	message Int64Value { int64 value = 1; } message UInt64Value { uint64 value = 1; }
	message Int32Value { int32 value = 1; } message UInt32Value { uint32 value = 1; }
	message BoolValue { bool value = 1; } message StringValue { string value = 1; } message BytesValue { bytes value = 1; }`,

	`package google.type;
	message Date { int32 year = 1; int32 month = 2; int32 day = 3; }
	message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }
	message TimeZone { string id = 1; string version = 2; }
	message DateTime { int32 year = 1; int32 month = 2; int32 day = 3; int32 hours = 4; int32 minutes = 5; int32 seconds = 6; int32 nanos = 7;
		oneof time_offset { google.protobuf.Duration utc_offset = 8; TimeZone time_zone = 9; } }
	message Interval { google.protobuf.Timestamp start_time = 1; google.protobuf.Timestamp end_time = 2; }
	message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }
	message Decimal { string value = 1; }
	message LatLng { double latitude = 1; double longitude = 2; }
	enum DayOfWeek { DAY_OF_WEEK_UNSPECIFIED = 0; MONDAY = 1; TUESDAY = 2; WEDNESDAY = 3; THURSDAY = 4; FRIDAY = 5; SATURDAY = 6; SUNDAY = 7; }`,

	`package confluent.type;
	message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
}

func isBuiltIn(file string) bool {
	return strings.HasPrefix(file, "google/protobuf/") || strings.HasPrefix(file, "confluent/")
}

// hasOwnForm reports whether Google's mapping gives a message a form other than an object of its fields.
func (m *definition) hasOwnForm() bool {
	name, is := strings.CutPrefix(m.name, google)
	if !is || m.fields[1] == nil {
		return false
	}
	switch name {
	case "Timestamp", "Duration", "FieldMask", "Any", "Struct", "ListValue", "Value",
		"DoubleValue", "FloatValue", "Int64Value", "UInt64Value", "Int32Value", "UInt32Value", "BoolValue", "StringValue", "BytesValue":
		return true
	}
	return false
}

// wellKnown appends a message in its own form, if it has one that can hold it.
func (r *reader) wellKnown(dst []byte, m *definition, all []entry) (_ []byte, done bool) {
	if !m.hasOwnForm() {
		return nil, false
	}
	for _, e := range all {
		if f := m.fields[e.number]; f == nil || e.wire != f.kind.wire() {
			return nil, false
		}
	}
	first, second := last(numbered(all, 1)), last(numbered(all, 2))
	seconds, nanos := int64(first.bits), int64(int32(second.bits))
	switch m.name[len(google):] {
	case "Timestamp":
		const year1, year10000 = -62135596800, 253402300800
		if seconds < year1 || seconds >= year10000 || nanos < 0 || nanos >= 1e9 {
			return nil, false
		}
		return append(fraction(time.Unix(seconds, 0).UTC().AppendFormat(dst, `"2006-01-02T15:04:05`), nanos), `Z"`...), true
	case "Duration":
		if dst = append(dst, '"'); seconds <= 0 && nanos <= 0 && seconds|nanos != 0 {
			dst, seconds, nanos = append(dst, '-'), -seconds, -nanos
		}
		return append(fraction(fmt.Append(dst, seconds), nanos), `s"`...), seconds >= 0 && nanos >= 0 && nanos < 1e9
	case "FieldMask":
		var paths [][]byte
		for _, e := range all {
			paths = append(paths, e.data)
		}
		return r.string(dst, bytes.Join(paths, []byte(","))), true
	case "Any":
		return r.packed(dst, first.data, second), true
	case "Value":
		if all = m.chosen(all); len(all) == 0 {
			return append(dst, "null"...), true
		}
		return r.field(dst, m.fields[all[0].number], all), true
	}
	return r.field(dst, m.fields[1], numbered(all, 1)), true
}

// fraction appends none, three, six or nine digits.
func fraction(dst []byte, nanos int64) []byte {
	digits := 9
	for ; digits > 0 && nanos%1000 == 0; digits -= 3 {
		nanos /= 1000
	}
	if digits == 0 {
		return dst
	}
	return fmt.Appendf(dst, ".%0*d", digits, nanos)
}

// packed appends an Any. One whose type is not among the schema's stays bytes.
func (r *reader) packed(dst, url []byte, value entry) []byte {
	if len(url) == 0 && len(value.data) == 0 {
		return append(dst, "{}"...)
	} else if len(url) == 0 {
		r.fail(errors.New("an Any names no type"))
	}
	dst = append(r.string(append(dst, `{"@type":`...), url), ',')
	switch m := r.types[string(url[bytes.LastIndexByte(url, '/')+1:])]; {
	case m == nil || m.symbols != nil:
		dst = text.Bytes(append(dst, `"value":`...), value.data)
	case m.hasOwnForm():
		dst = r.message(append(dst, `"value":`...), m, []entry{value})
	default:
		r.within([]entry{value}, func(all []entry) { dst = r.members(dst, m, all) })
	}
	return text.Close(dst, '}')
}
