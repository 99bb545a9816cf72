package schema

import (
	"encoding/binary"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Encode gives a record's bytes as a broker writes them. Only a control record
// has a key. It refuses a field that is set and that the record's version lacks.
func Encode(r Record) (key, value []byte, err error) {
	sameType := func(t Record) bool { return reflect.TypeOf(t) == reflect.TypeOf(r) }
	e, v := encoder{version: r.version()}, reflect.ValueOf(r).Elem()
	var m *message
	if id := slices.IndexFunc(typedControls, sameType); id >= 0 {
		key, m = []byte{0, 0, 0, byte(id)}, controls[id].value
	} else {
		id = slices.IndexFunc(typedMetadata, sameType)
		value, m = []byte{1, byte(id), byte(e.version)}, &metadataRecords[id].value // varints of one byte
	}
	if p := m.refuse(v.Type().Name(), e.version); p != nil {
		return nil, nil, p
	}
	value = e.appendStruct(value, v, m.fields)
	return key, value, e.err
}

// An encoder writes flexible versions.
type encoder struct {
	version int
	err     error
}

func (e *encoder) appendStruct(dst []byte, v reflect.Value, fields []field) []byte {
	tagged := map[uint8][]byte{}
	for i := range fields {
		switch f, m := &fields[i], member(v, fields, i); {
		case !f.tagged && f.in(e.version):
			dst = e.append(dst, m, f)
		case f.isUnset(m):
		case f.in(e.version):
			tagged[f.tag] = e.append(nil, m, f)
		default:
			e.err = fmt.Errorf("version %d has no field %s", e.version, f.name)
		}
	}
	dst = append(dst, byte(len(tagged)))
	for _, tag := range slices.Sorted(maps.Keys(tagged)) {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(tag)), uint64(len(tagged[tag])))
		dst = append(dst, tagged[tag]...)
	}
	return dst
}

func (f *field) isUnset(v reflect.Value) bool {
	if v.CanInt() {
		return v.Int() == f.unsetNumber()
	}
	return v.IsZero() || f.unset == "[]" && v.Len() == 0
}

// append writes f, or one of its elements, as the type of v says.
func (e *encoder) append(dst []byte, v reflect.Value, f *field) []byte {
	if f.nullable && (v.Kind() == reflect.Pointer || v.Kind() == reflect.Slice) && v.IsNil() {
		return append(dst, 0)
	}
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Struct:
		return e.appendStruct(dst, v, f.fields)
	case reflect.String:
		if v.Len() > maxString {
			e.err = fmt.Errorf("%s is too long for a string", f.name)
		}
		return append(binary.AppendUvarint(dst, uint64(v.Len()+1)), v.String()...)
	case reflect.Slice:
		dst = binary.AppendUvarint(dst, uint64(v.Len()+1))
		for i := range v.Len() {
			dst = e.append(dst, v.Index(i), f)
		}
		return dst
	}
	dst, _ = binary.Append(dst, binary.BigEndian, v.Interface()) // all other kinds have a fixed size
	return dst
}
