package release

import (
	"bytes"
	"errors"
	"flag"
	"maps"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logtool/cmd"
)

var recorder = flag.String("record", "", "write the goldens from this binary of the release (an absolute path)")

// result is what one command did.
type result struct {
	exit           int
	stdout, stderr string
	files          map[string]string // Kafka's files that are not as in the state
}

// logtool runs a command line in the working directory.
func logtool(t *testing.T, line string) (r result) {
	line, input, _ := strings.Cut(line, " < ")
	var args []string
	for _, word := range strings.Fields(line) {
		args = append(args, expand(t, word)...)
	}
	if !strings.Contains(line, "--format") && args[0] != "kafka-dump-log" {
		args = append(args, "--json")
	}
	var stdin, stdout, stderr bytes.Buffer
	if input != "" {
		for _, name := range expand(t, input) {
			stdin.Write(read(t, name))
		}
	}
	if *recorder == "" {
		r.exit = cmd.Run(args, &stdin, &stdout, &stderr)
	} else {
		c := exec.Command(*recorder, args...)
		c.Stdin, c.Stdout, c.Stderr = &stdin, &stdout, &stderr
		if err := c.Run(); !errors.As(err, new(*exec.ExitError)) {
			must(t, err)
		}
		r.exit = c.ProcessState.ExitCode()
	}
	r.stdout, r.stderr = steady(t, stdout.String()), steady(t, stderr.String())
	return r
}

func expand(t *testing.T, word string) []string {
	if !strings.Contains(word, "*") {
		return []string{word}
	}
	names, err := filepath.Glob(word)
	must(t, err)
	return names
}

// step is a command and its result.
type step struct {
	command string
	result
}

// play runs every command of a state. The first to leave each new set of files
// is followed by a look at those, and by its undo.
func (s state) play(t *testing.T) (steps []step) {
	w := newWorld(t, s.partition)
	sound := maps.Clone(w.files)
	s.edit(w)
	logs := w.all(".log")
	harmed := logs[max(0, slices.IndexFunc(logs, func(name string) bool { return !bytes.Equal(w.files[name], sound[name]) }))]
	lone := "lone/" + path.Base(harmed)
	w.files["lone/"], w.files[lone], w.files["lines"] = nil, w.files[harmed], []byte("one\ntwo\n")
	w.files.enter(t)

	names := strings.NewReplacer("$P", w.dir, "$R", w.replica().dir, "$F", harmed, "$L", lone)
	before, now := w.files.kafkas(), w.files
	run := func(prefix, line string) result {
		r := logtool(t, names.Replace(line))
		if writes(line) {
			now = readTree(t, ".")
			r.files = now.kafkas().changesFrom(before)
		}
		steps = append(steps, step{prefix + line, r})
		return r
	}
	lines := slices.Concat(everywhere, s.more)
	for _, line := range slices.DeleteFunc(slices.Clone(lines), writes) {
		run("", line)
	}
	if changed := readTree(t, ".").unlike(w.files); changed != nil {
		t.Fatalf("a command that should only read changed %v", changed)
	}
	seen := []map[string]string{{}}
	for _, line := range slices.DeleteFunc(lines, func(line string) bool { return !writes(line) }) {
		files := run("", line).files
		if !slices.ContainsFunc(seen, func(other map[string]string) bool { return maps.Equal(files, other) }) {
			seen = append(seen, files)
			for _, next := range sequel(line) {
				run(line+then, next)
			}
		}
		w.files.replace(t, now)
		now = w.files
	}
	return steps
}

// then joins a command to one that ran after it.
const then = " ; "

func writes(line string) bool {
	return slices.Contains([]string{"recover", "truncate", "trim", "append", "undo"}, strings.Fields(line)[0]) &&
		!strings.Contains(line, "--dry-run") && !strings.Contains(line, "--list")
}

func sequel(line string) []string {
	switch words := strings.Fields(line); {
	case words[0] == "append":
		return nil
	case strings.Contains(line, "--no-undo"):
		return []string{"verify log"}
	case strings.Contains(line, "--undo-dir"):
		return []string{"verify log", "undo " + words[1] + " --undo-dir spare --list", "undo " + words[1] + " --undo-dir spare"}
	default:
		return []string{"verify log", "undo " + words[1]}
	}
}
