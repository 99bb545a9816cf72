package dumplog

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const answersFile = "testdata/kafka.json"

// An answer is what the command did in one case.
type answer struct {
	Status int      `json:"status"`
	Stdout []string `json:"stdout"`
	// Remarks are the sorted lines of stderr that list findings, in a run that succeeds.
	Remarks []string `json:"remarks,omitempty"`
}

func newAnswer(status int, stdout, stderr string) answer {
	a := answer{Status: status, Stdout: strings.Split(stdout, "\n")}
	for line := range strings.SplitSeq(stderr, "\n") {
		if status == 0 && (strings.HasPrefix(line, "  ") || strings.HasPrefix(line, "I")) {
			a.Remarks = append(a.Remarks, line)
		}
	}
	slices.Sort(a.Remarks)
	return a
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c testCase) directory(t *testing.T) string {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "0.log"), sound, 0o644))
	for name, data := range c.files {
		check(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755))
		check(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
	}
	return dir
}

func dumpLog(t *testing.T, args string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = Run(t.Context(), strings.Fields(args), &out, &errs)
	return status, out.String(), errs.String()
}

func sameLines(t *testing.T, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("line %d:\n got %q\nwant %q", i+1, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%d lines, want %d", len(got), len(want))
	}
}

// TestRecord asks Kafka's own tool for its answers, when KAFKA_LIBS names the
// directory of its jars and RECORD is set.
func TestRecord(t *testing.T) {
	if os.Getenv("RECORD") == "" {
		t.Skip("RECORD is not set")
	}
	java := []string{"-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8", "-cp", filepath.Join(os.Getenv("KAFKA_LIBS"), "*"),
		"org.apache.kafka.tools.DumpLogSegments"}
	check(t, exec.CommandContext(t.Context(), "java", append(java, "--version")...).Run())
	answers := map[string]answer{}
	for _, c := range allCases() {
		var stdout, stderr strings.Builder
		tool := exec.CommandContext(t.Context(), "java", append(java, strings.Fields(c.args)...)...)
		tool.Dir, tool.Stdout, tool.Stderr = c.directory(t), &stdout, &stderr
		if err := tool.Run(); !errors.As(err, new(*exec.ExitError)) {
			check(t, err)
		}
		answers[c.name] = newAnswer(tool.ProcessState.ExitCode(), stdout.String(), stderr.String())
	}
	text, err := json.MarshalIndent(answers, "", " ")
	check(t, err)
	check(t, os.WriteFile(answersFile, append(text, '\n'), 0o644))
}

func TestOddCasesMatchKafka(t *testing.T) {
	text, err := os.ReadFile(answersFile)
	check(t, err)
	var answers map[string]answer
	check(t, json.Unmarshal(text, &answers))
	for _, c := range allCases() {
		t.Run(c.name, func(t *testing.T) {
			t.Chdir(c.directory(t))
			before, err := os.ReadDir(".")
			check(t, err)
			status, stdout, stderr := dumpLog(t, c.args)
			got, want := newAnswer(status, filepath.ToSlash(stdout), stderr), answers[c.name]
			if got.Status != want.Status || status != 0 && strings.Count(stderr, "\n") != 1 {
				t.Errorf("status %d, want %d; stderr:\n%s", got.Status, want.Status, stderr)
			}
			sameLines(t, got.Stdout, want.Stdout)
			sameLines(t, got.Remarks, want.Remarks)
			if after, err := os.ReadDir("."); err != nil || len(after) != len(before) {
				t.Errorf("the directory now holds %v (%v)", after, err)
			}
		})
	}
}

func TestBrokerFilesMatchKafka(t *testing.T) {
	t.Chdir("../../../testdata")
	paths, err := filepath.Glob("expected/dump-log/*.args")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases (%v)", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			args, err := os.ReadFile(path)
			check(t, err)
			packed, err := os.ReadFile(strings.TrimSuffix(path, ".args") + ".out.gz")
			check(t, err)
			r, err := gzip.NewReader(bytes.NewReader(packed))
			check(t, err)
			want, err := io.ReadAll(r)
			check(t, err)
			status, stdout, stderr := dumpLog(t, string(args))
			if status != 0 {
				t.Errorf("status %d: %s", status, stderr)
			}
			sameLines(t, strings.Split(stdout, "\n"), strings.Split(string(want), "\n"))
		})
	}
}
