package campaign

import (
	"bytes"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"logtool/cmd"
)

// span is a finding or a loss.
type span struct {
	Code, Severity, Path, Message string
	First                         *int64 `json:"first_offset"`
	Last                          *int64 `json:"last_offset"`
}

func (s span) covers(offset int64) bool {
	if s.First == nil {
		return s.Code == "missing-partition"
	}
	return *s.First <= offset && (s.Last == nil || offset <= *s.Last)
}

// result is what verify and recover print.
type result struct {
	Changed        bool
	Findings, Lost []span
	Refusals       []string
	exit           int
	text           string
}

var recordCodes = []string{"torn-tail", "damaged-range", "bad-offset", "bad-records", "unknown-format", "doubtful-batches", "missing-offsets"}

func (r result) errors() []span {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f span) bool { return f.Severity != "error" })
}

func (r result) has(code string) bool {
	return slices.ContainsFunc(r.errors(), func(f span) bool { return f.Code == code })
}

// complaint is the first reason for an exit of 1.
func (r result) complaint() string {
	if len(r.Refusals) > 0 {
		return r.Refusals[0]
	}
	for _, f := range r.errors() {
		return f.Code + ": " + f.Message
	}
	return "no reason given"
}

type output struct {
	exit           int
	stdout, stderr []byte
}

// attempt runs logtool in this process, with one line of input.
func (t *trial) attempt(args ...string) (out output) {
	var stdout, stderr bytes.Buffer
	defer func() {
		if p := recover(); p != nil {
			t.fail("panic", "%s: %v", args[0], p)
			t.note("%s", debug.Stack())
			out.exit = 2
		}
	}()
	exit := cmd.Run(append(slices.Clone(args), "--json"), strings.NewReader("{\"value\":\"new\"}\n"), &stdout, &stderr)
	shown := stdout.String()
	if args[0] == "dump" {
		shown = fmt.Sprintln(strings.Count(shown, "\n"), "lines")
	}
	t.note("$ logtool %s # exit %d\n%s%s", strings.Join(args, " "), exit, shown, &stderr)
	return output{exit, stdout.Bytes(), stderr.Bytes()}
}

// run is for a command that has no reason to exit 2.
func (t *trial) run(args ...string) output {
	out := t.attempt(args...)
	// A replica shows up the foreign batches that nothing here does.
	if out.exit > 1 && (len(t.credible) == 0 || !strings.Contains(string(out.stderr), "has diverged")) {
		t.fail("exit 2", "%s: %s", args[0], out.stderr)
	}
	return out
}

type printed interface {
	result | recordRow | batchRow | location | statistics | appended
}

// rows decodes each JSON value of an output.
func rows[T printed](t *trial, out output) (values []T) {
	for decoder := json.NewDecoder(bytes.NewReader(out.stdout)); decoder.More(); {
		var value T
		if err := decoder.Decode(&value); err != nil {
			t.fail("bad JSON", "%v", err)
			break
		}
		values = append(values, value)
	}
	return values
}

func row[T printed](t *trial, out output) (value T) {
	if values := rows[T](t, out); len(values) > 0 {
		value = values[0]
	}
	return value
}

func (t *trial) check(command string, flags ...string) result {
	out := t.run(append([]string{command, t.logs}, flags...)...)
	r := row[result](t, out)
	r.exit, r.text = out.exit, string(out.stdout)
	return r
}

func (t *trial) verify(flags ...string) result { return t.check("verify", flags...) }
