package release

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A file of results is paragraphs. Each has the commands that share a result,
// and then that result, with a sign at the start of each line:
//
//	@ state (in corrections)    $ command    # reason (in corrections)
//	? exit code    > stdout    ! stderr    ~ file and digest
type entry struct {
	state, reason string
	commands      []string
	result
}

var (
	goldenDir       = filepath.Join(testdata, "release", "golden")
	phrasesFile     = filepath.Join(testdata, "release", "phrases.txt")
	correctionsFile = filepath.Join(testdata, "release", "corrections.txt")
)

func read(t *testing.T, name string) []byte {
	data, err := os.ReadFile(name)
	must(t, err)
	return data
}

func write(t *testing.T, name, text string) { must(t, os.WriteFile(name, []byte(text), 0o644)) }

func format(entries []entry) string {
	var text strings.Builder
	put := func(sign, value string) {
		if value != "" {
			text.WriteString(sign + " " + value + "\n")
		}
	}
	for _, e := range entries {
		put("@", e.state)
		put("$", strings.Join(e.commands, "\n$ "))
		put("#", e.reason)
		put("?", strconv.Itoa(e.exit))
		put(">", e.stdout)
		if e.stderr != "" {
			put("!", strconv.Quote(e.stderr))
		}
		for _, name := range slices.Sorted(maps.Keys(e.files)) {
			put("~", name+" "+e.files[name])
		}
		text.WriteString("\n")
	}
	return text.String()
}

func parse(t *testing.T, text string) (entries []entry) {
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		e := entry{result: result{files: map[string]string{}}}
		for line := range strings.Lines(paragraph) {
			var err error
			switch sign, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); sign {
			case "@":
				e.state = value
			case "$":
				e.commands = append(e.commands, value)
			case "#":
				e.reason = value
			case "?":
				e.exit, err = strconv.Atoi(value)
			case ">":
				e.stdout = value
			case "!":
				e.stderr, err = strconv.Unquote(value)
			case "~":
				name, sum, _ := strings.Cut(value, " ")
				e.files[name] = sum
			default:
				err = fmt.Errorf("a stray line among results: %q", line)
			}
			must(t, err)
		}
		if e.commands != nil {
			entries = append(entries, e)
		}
	}
	return entries
}

// phrases keeps the goldens small. A sentence or a list of choices is stored once,
// and "#DIGEST" stands for it; ° stands for the first fifteen zeros of a file's name.
type phrases map[string]string

const zeros = "000000000000000"

var (
	quoted    = regexp.MustCompile(`"(\\.|[^"\\\n])*"`)
	choices   = regexp.MustCompile(`\[\{"flag":[^]]*\]`)
	reference = regexp.MustCompile(`"#[0-9a-f]{8}"`)
)

func readPhrases(t *testing.T) phrases {
	p := phrases{}
	for line := range strings.Lines(string(read(t, phrasesFile))) {
		key, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		p[key] = text
	}
	return p
}

func (p phrases) String() string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(p)) {
		text.WriteString(key + " " + p[key] + "\n")
	}
	return text.String()
}

func (p phrases) shorten(text string) string {
	store := func(s string) string {
		if len(s) < 20 || s[0] == '"' && !strings.Contains(s, " ") {
			return s
		}
		key := "#" + digest([]byte(s))
		p[key] = s
		return `"` + key + `"`
	}
	text = quoted.ReplaceAllStringFunc(strings.ReplaceAll(text, zeros, "°"), store)
	return choices.ReplaceAllStringFunc(text, store)
}

func (p phrases) restore(text string) string {
	text = reference.ReplaceAllStringFunc(text, func(key string) string { return p.restore(p[strings.Trim(key, `"`)]) })
	return strings.ReplaceAll(text, "°", zeros)
}
