package dumplog

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// Flags that parse mean the same with each value attached, and the operands last. No file is opened.
func FuzzFlags(f *testing.F) {
	f.Add("--files a.log,b.log,, -deep-iteration=false x --max-bytes 100 -- --help")
	f.Add("--key-decoder-class --value-decoder-class " + classPrefix + "LongDecoder --files= -h")
	f.Add("--offsets-decoder --max-message-size=-1 --files --files")
	f.Fuzz(func(t *testing.T, line string) {
		g, operands, err := parse(strings.Split(line, " "))
		if err != nil {
			return
		}
		var plain []string
		for name, values := range g {
			plain = append(plain, strings.Join(append([]string{"--" + name}, values...), "="))
		}
		again, rest, err := parse(slices.Concat(plain, []string{"--"}, operands))
		if err != nil || !reflect.DeepEqual(again, g) || !slices.Equal(rest, operands) {
			t.Fatalf("%q and %q come back as %q and %q, %v", g, operands, again, rest, err)
		}
		if paths, err := g.files(); err == nil && !strings.HasPrefix(g["files"][0], strings.Join(paths, ",")) {
			t.Fatalf("the files are %q", paths)
		}
		if o, err := g.options(); err == nil && (o.MaxBytes != nil) != g.has("max-bytes") {
			t.Fatalf("the options are %+v", o)
		}
	})
}
