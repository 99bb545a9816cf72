package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxFields is the decoder's limit on the fields of one struct.
const maxFields = 24

// primitives gives the decoder's kind for each type, and its zero value in JSON.
var primitives = map[string]struct{ kind, zero string }{
	"bool": {"kindBool", "false"}, "float64": {"kindFloat64", "0.0"},
	"int8": {"kindInt8", "0"}, "int16": {"kindInt16", "0"}, "int32": {"kindInt32", "0"}, "int64": {"kindInt64", "0"},
	"uint16": {"kindUint16", "0"}, "uint32": {"kindUint32", "0"},
	"string": {"kindString", `""`}, "bytes": {"kindBytes", `""`}, "uuid": {"kindUUID", `"AAAAAAAAAAAAAAAAAAAAAA"`},
}

// interpreted lists the fields that mean more than their type says.
var interpreted = map[string]string{
	"TransactionLogValue.transactionStatus": "kindTxnState",
	"GroupMetadataValue.protocolType":       "kindProtocol",
	"GroupMetadataValue.subscription":       "kindSubscription",
	"GroupMetadataValue.assignment":         "kindAssignment",
}

func (s spec) fieldList(fields []fieldSpec) (string, error) {
	if len(fields) > maxFields {
		return "", fmt.Errorf("%d fields in one struct; raise maxFields here and in the decoder", len(fields))
	}
	var b strings.Builder
	for _, f := range fields {
		text, err := s.field(f)
		if err != nil {
			return "", fmt.Errorf("%s: %w", f.Name, err)
		}
		b.WriteString("\n{" + text + "},")
	}
	return "[]field{" + b.String() + "\n}", nil
}

func (s spec) field(f fieldSpec) (string, error) {
	declared := cmp.Or(f.Versions, f.TaggedVersions)
	if declared == nil {
		return "", errors.New("no versions")
	}
	present := declared.within(s.ValidVersions)
	for _, v := range []*versions{f.NullableVersions, f.TaggedVersions} {
		if v != nil && v.within(present) != present {
			return "", errors.New("nullable or tagged in only some of its versions")
		}
	}
	if f.FlexibleVersions != nil {
		return "", errors.New("has flexible versions of its own")
	}

	element, isArray := strings.CutPrefix(f.Type, "[]")
	kind := cmp.Or(interpreted[s.Name+"."+lowerFirst(f.Name)], primitives[element].kind, "kindStruct")
	text := fmt.Sprintf("name: %q, kind: %s", lowerFirst(f.Name), kind)
	if isArray {
		text += ", array: true"
	}
	if f.NullableVersions != nil {
		text += ", nullable: true"
	}
	if present.first > 0 {
		text += fmt.Sprintf(", since: %d", present.first)
	}
	if present.last < s.ValidVersions.last {
		text += fmt.Sprintf(", before: %d", present.last+1)
	}
	if f.Tag != "" {
		text += fmt.Sprintf(", tagged: true, tag: %s", f.Tag)
	}
	if f.Tag != "" || present.first > 0 {
		text += fmt.Sprintf(", unset: %#q", s.defaultJSON(f))
	}
	if kind != "kindStruct" {
		return text, nil
	}
	members := s.members(f)
	if len(members) == 0 {
		return "", fmt.Errorf("unknown type %s", f.Type)
	}
	list, err := s.fieldList(members)
	return text + ", fields: " + list, err
}

// members returns the fields of a struct, declared in place or by name.
func (s spec) members(f fieldSpec) []fieldSpec {
	name := strings.TrimPrefix(f.Type, "[]")
	if i := slices.IndexFunc(s.CommonStructs, func(c fieldSpec) bool { return c.Name == name }); i >= 0 {
		return s.CommonStructs[i].Fields
	}
	return f.Fields
}

// defaultJSON returns the field's default as the decoder would print it.
func (s spec) defaultJSON(f fieldSpec) string {
	given := strings.Trim(string(f.Default), `"`)
	if string(f.Default) == "null" { // Kafka takes a bare null as no default, and "null" as null
		given = ""
	}
	p, isPrimitive := primitives[f.Type]
	switch {
	case given == "null":
		return given
	case strings.HasPrefix(f.Type, "[]"):
		return "[]"
	case isPrimitive && given != "" && p.zero[0] == '"':
		return `"` + given + `"`
	case isPrimitive:
		return cmp.Or(given, p.zero)
	}
	var members []string
	for _, m := range s.members(f) {
		if m.Tag == "" {
			members = append(members, fmt.Sprintf("%q:%s", lowerFirst(m.Name), s.defaultJSON(m)))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}
