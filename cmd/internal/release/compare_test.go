package release

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	prose = regexp.MustCompile(`\.(message|broker|fix|note|choices\[\d+\]\.command|(refusals|warnings)\[\d+\])$`)

	age     = regexp.MustCompile(`"age_ms":\d+`)
	runTime = regexp.MustCompile(`"time":"[^"]*"`)
	runSize = regexp.MustCompile(`"bytes":\d+`) // counts the run's record, which holds times
	runDir  = regexp.MustCompile(`(spare/[^/" ]+\.)[0-9a-f]{8}`)
)

// steady masks what depends on the clock or on the working directory.
func steady(t *testing.T, text string) string {
	dir, err := os.Getwd()
	must(t, err)
	text = runDir.ReplaceAllString(strings.ReplaceAll(text, dir, "/CWD"), "${1}HASH")
	if strings.Contains(text, `"runs":`) {
		text = runSize.ReplaceAllString(runTime.ReplaceAllString(text, `"time":"*"`), `"bytes":"*"`)
	}
	return age.ReplaceAllString(text, `"age_ms":"*"`)
}

// field is a value in JSON, with its path such as .findings[0].code, and its
// kind such as .findings.code. A list's value is its length.
type field struct{ path, kind, value string }

// flatten lists the fields of a series of JSON objects; false if text is not that.
func flatten(text string) (fields []field, ok bool) {
	var walk func(path, kind string, raw json.RawMessage) bool
	walk = func(path, kind string, raw json.RawMessage) bool {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		switch {
		case raw[0] == '{' && json.Unmarshal(raw, &object) == nil:
			for _, key := range slices.Sorted(maps.Keys(object)) {
				walk(path+"."+key, kind+"."+key, object[key])
			}
			return true
		case raw[0] == '[' && json.Unmarshal(raw, &list) == nil:
			fields = append(fields, field{path, kind, "a list of " + strconv.Itoa(len(list))})
			for i, item := range list {
				walk(path+"["+strconv.Itoa(i)+"]", kind, item)
			}
		default:
			fields = append(fields, field{path, kind, string(raw)})
		}
		return false
	}
	lines := slices.Collect(strings.Lines(text))
	for i, line := range lines {
		if !walk(strings.TrimPrefix(strconv.Itoa(i), "0"), "", json.RawMessage(line)) {
			return nil, false
		}
	}
	return append(fields, field{"lines", "lines", strconv.Itoa(len(lines))}), true
}

// summary stands for a long output. It sums the fields of the given kinds, or
// of all if there are none, so that later builds may add others.
func summary(text string, kinds []string) string {
	fields, ok := flatten(text)
	if !ok {
		return fmt.Sprintf("digest %s of %d bytes", digest([]byte(text)), len(text))
	}
	var summed []byte
	found := map[string]bool{}
	for _, f := range fields {
		if kinds == nil || slices.Contains(kinds, f.kind) {
			summed, found[f.kind] = append(summed, f.path+"="+f.value+"\n"...), true
		}
	}
	return fmt.Sprintf("digest %s of %d lines with %q", digest(summed), strings.Count(text, "\n"), strings.Join(slices.Sorted(maps.Keys(found)), " "))
}

// kept is the step's result as it is stored.
func (s step) kept() result {
	r := s.result
	lines, bulky := strings.Count(r.stdout, "\n"), strings.HasPrefix(s.command, "dump") || strings.HasPrefix(s.command, "stat")
	if r.stdout != "" && (lines != 1 || r.stdout[0] != '{' || bulky && len(r.stdout) > 400) {
		r.stdout = summary(r.stdout, nil)
	}
	r.stdout = strings.TrimSuffix(r.stdout, "\n")
	return r
}

// differences lists where a result departs from the stored one.
func differences(got, want result) (list []string) {
	exact := os.Getenv("LOGTOOL_EXACT") == "1" // go test's cache would not notice a read at start-up
	check := func(what, got, want string) {
		if got != want {
			list = append(list, fmt.Sprintf("%s: got %.300s, want %.300s", what, got, want))
		}
	}
	check("exit code", strconv.Itoa(got.exit), strconv.Itoa(want.exit))
	if strings.HasPrefix(want.stdout, "digest ") {
		_, kinds, _ := strings.Cut(strings.TrimSuffix(want.stdout, `"`), `"`)
		check("stdout", summary(got.stdout, strings.Fields(kinds)), want.stdout)
	} else if strings.TrimSuffix(got.stdout, "\n") != want.stdout {
		gotFields, _ := flatten(got.stdout)
		wantFields, _ := flatten(want.stdout)
		values := map[string]string{}
		for _, f := range gotFields {
			values[f.path] = f.value
		}
		for _, f := range wantFields {
			if value, ok := values[f.path]; !ok {
				check(f.path, "nothing", f.value)
			} else if exact || !prose.MatchString(f.path) {
				check(f.path, value, f.value)
			}
		}
	}
	if exact {
		check("stderr", strconv.Quote(got.stderr), strconv.Quote(want.stderr))
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(got.files)), maps.Keys(want.files))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		check(name, cmp.Or(got.files[name], "unchanged"), cmp.Or(want.files[name], "unchanged"))
	}
	return list
}
