package schema

import (
	"reflect"
	"strconv"
)

// DecodeMetadata reads the value of a record of the metadata log. It returns
// nil for a type that has no struct. Tags that the tables lack are dropped.
func DecodeMetadata(value []byte) (Record, error) {
	var d decoder
	r, id, version := d.frame(Metadata, value)
	if d.err != nil {
		return nil, d.err
	}
	typed := d.typed(typedMetadata, id, r.name, &r.value, version)
	if typed != nil {
		d.endFrame(id)
	}
	if d.err != nil {
		return nil, d.err
	}
	return typed, nil
}

// DecodeControl reads a control record, as DecodeMetadata does any other.
func DecodeControl(key, value []byte) (typed Record, err error) {
	var d decoder
	if id, known := d.controlType(key); known && d.err == nil {
		c := &controls[id]
		typed = d.typed(typedControls, id, c.name, c.value, d.controlVersion(c.value, value))
	}
	if d.err != nil {
		return nil, d.err
	}
	return typed, nil
}

// typed reads m into a new struct of the type types[id], if there is one.
func (d *decoder) typed(types []Record, id int, name string, m *message, version int) Record {
	if id >= len(types) || types[id] == nil {
		return nil
	}
	if p := m.refuse(name, version); p != nil {
		d.fail(p)
	}
	d.version, d.flexible = version, true // as all that have structs are
	v := reflect.New(reflect.TypeOf(types[id]).Elem())
	v.Elem().Field(0).SetInt(int64(version))
	d.fillStruct(v.Elem(), m.fields)
	return v.Interface().(Record)
}

// member is the field of v that stands for fields[i]. They are counted from the
// end, because a metadata record's version is not in its table.
func member(v reflect.Value, fields []field, i int) reflect.Value {
	return v.Field(v.NumField() - len(fields) + i)
}

// unsetNumber is the default of a number.
func (f *field) unsetNumber() int64 {
	n, _ := strconv.ParseInt(f.unset, 10, 64) // the generator wrote it
	return n
}

func (d *decoder) fillStruct(v reflect.Value, fields []field) {
	for i := range fields {
		if f, m := &fields[i], member(v, fields, i); !f.tagged && f.in(d.version) {
			d.fill(m, f)
		} else if m.CanInt() {
			m.SetInt(f.unsetNumber())
		}
	}
	for n := d.tagCount(); n > 0 && d.err == nil; n-- {
		if i := d.tag(fields); i >= 0 {
			d.fill(member(v, fields, i), &fields[i])
		}
	}
}

// fill reads f, or one of its elements, as the type of v says.
func (d *decoder) fill(v reflect.Value, f *field) {
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(d.uint(1) != 0)
	case reflect.Uint16:
		v.SetUint(d.uint(2))
	case reflect.Array:
		copy(v.Bytes(), d.bytes(v.Len()))
	case reflect.Struct:
		d.fillStruct(v, f.fields)
	case reflect.String:
		s, _ := d.stringBytes(f)
		v.SetString(string(s))
	case reflect.Pointer:
		if s, ok := d.stringBytes(f); ok {
			v.Set(reflect.ValueOf(new(string(s))))
		}
	case reflect.Slice:
		n, ok := d.length(4, f, false)
		if d.checkElements(n); ok && d.err == nil {
			v.Set(reflect.MakeSlice(v.Type(), n, n))
			for i := 0; i < n && d.err == nil; i++ {
				d.fill(v.Index(i), f)
			}
		}
	default:
		v.SetInt(int64(d.uint(int(v.Type().Size()))))
	}
}
