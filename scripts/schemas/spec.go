package main

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// A spec is one of Kafka's message schemas.
type spec struct {
	Name, Type       string
	APIKey           json.Number
	ValidVersions    versions
	FlexibleVersions versions
	Fields           []fieldSpec
	CommonStructs    []fieldSpec
}

type fieldSpec struct {
	Name, Type       string
	Versions         *versions
	NullableVersions *versions
	TaggedVersions   *versions
	FlexibleVersions *versions
	Tag              json.Number
	Default          json.RawMessage
	Fields           []fieldSpec
}

// versions is an inclusive range, empty when first > last.
type versions struct{ first, last int }

const unbounded = 1<<15 - 1

// UnmarshalText reads "none", "3", "0-4" or "2+".
func (v *versions) UnmarshalText(text []byte) error {
	if string(text) == "none" {
		*v = versions{unbounded, -1}
		return nil
	}
	first, last, isRange := strings.Cut(strings.Replace(string(text), "+", "-"+strconv.Itoa(unbounded), 1), "-")
	if !isRange {
		last = first
	}
	var errFirst, errLast error
	v.first, errFirst = strconv.Atoi(first)
	v.last, errLast = strconv.Atoi(last)
	return errors.Join(errFirst, errLast)
}

func (v versions) within(o versions) versions {
	return versions{max(v.first, o.first), min(v.last, o.last)}
}

var comment = regexp.MustCompile(`(?m)^\s*//.*$`)

// readJar returns the file name of the artifact's jar in dir, and its schemas.
func readJar(dir, artifact string) (name string, specs []spec, err error) {
	names, err := fs.Glob(os.DirFS(dir), artifact+"-[0-9]*.jar")
	if err != nil {
		return "", nil, err
	}
	if len(names) != 1 {
		return "", nil, fmt.Errorf("%s holds %d jars of %s, want one", dir, len(names), artifact)
	}
	jar, err := zip.OpenReader(filepath.Join(dir, names[0]))
	if err != nil {
		return "", nil, err
	}
	defer func() { err = errors.Join(err, jar.Close()) }()

	for _, f := range jar.File {
		base, isJSON := strings.CutSuffix(f.Name, ".json")
		if !isJSON || strings.HasSuffix(base, "Request") || strings.HasSuffix(base, "Response") {
			continue
		}
		text, err := fs.ReadFile(jar, f.Name)
		if err != nil {
			return "", nil, err
		}
		var s spec
		if err := json.Unmarshal(comment.ReplaceAll(text, nil), &s); err != nil {
			return "", nil, fmt.Errorf("%s: %s: %w", names[0], f.Name, err)
		}
		specs = append(specs, s)
	}
	return names[0], specs, nil
}
