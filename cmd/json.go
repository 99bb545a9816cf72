package cmd

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"reflect"
	"strings"
)

// longList is the length from which a list is written an element at a time.
const longList = 1000

// writeJSON writes one value on a line. The encoder holds all of its output, so
// it is given a result with only the last element of each long list.
func writeJSON[T any](to io.Writer, result T) {
	var buffer bytes.Buffer
	out, encoder := bufio.NewWriter(to), json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	encode := func(v reflect.Value) []byte {
		buffer.Reset()
		_ = encoder.Encode(v.Interface()) // results hold nothing that it refuses
		return buffer.Bytes()
	}
	whole := reflect.Indirect(reflect.ValueOf(result))
	short := reflect.New(whole.Type()).Elem()
	short.Set(whole)
	var long []reflect.StructField
	if whole.Kind() == reflect.Struct {
		for field, list := range short.Fields() {
			if list.Kind() == reflect.Slice && list.Len() >= longList && field.Tag.Get("json") != "" {
				long = append(long, field)
				list.Set(list.Slice(list.Len()-1, list.Len()))
			}
		}
	}
	rest := string(encode(short.Addr()))
	for _, field := range long {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		head, tail, _ := strings.Cut(rest, `"`+name+`":[`)
		_, _ = out.WriteString(head + `"` + name + `":[`) // the writer keeps its failure for the exit code
		for list, i := whole.FieldByIndex(field.Index), 0; i < list.Len()-1; i++ {
			element := encode(list.Index(i).Addr())
			element[len(element)-1] = ','
			_, _ = out.Write(element)
		}
		rest = tail
	}
	_, _ = out.WriteString(rest)
	_ = out.Flush()
}
