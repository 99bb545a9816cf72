//go:build interop

package interop

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// result is how a run of logtool ended.
type result struct {
	args           []string
	status         int
	stdout, stderr []byte
}

func run(t *testing.T, stdin io.Reader, args ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(bounded(t), binaryPath, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		check(t, err)
	}
	return result{args, cmd.ProcessState.ExitCode(), stdout.Bytes(), stderr.Bytes()}
}

// exits fails the test unless the run had that status, and returns its output.
func (r result) exits(t *testing.T, status int) []byte {
	t.Helper()
	if r.status != status {
		t.Fatalf("logtool %s: exit %d, want %d\n%s\n%s", strings.Join(r.args, " "), r.status, status,
			r.stdout[max(0, len(r.stdout)-4000):], r.stderr)
	}
	return r.stdout
}

// logtool runs a command that must succeed, and returns its output.
func logtool(t *testing.T, args ...string) []byte {
	t.Helper()
	return run(t, nil, args...).exits(t, 0)
}

// verifyStrictly fails the test at any error or warning.
func verifyStrictly(t *testing.T, path string) {
	t.Helper()
	logtool(t, "verify", "--deep", "--strict", path)
}

func parse[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("%v in %q", err, data)
	}
	return value
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

// sameLines fails the test at the first line that differs.
func sameLines(t *testing.T, what string, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s: number %d differs (of %d, want %d)\n got %.600s\nwant %.600s", what, i, len(got), len(want), got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s: got %d, want %d", what, len(got), len(want))
	}
}

// dumpsLikeKafka runs Kafka's dump tool and ours, and returns what both printed.
func dumpsLikeKafka(t *testing.T, files []string, flags ...string) string {
	t.Helper()
	args := append([]string{"--files", strings.Join(files, ",")}, flags...)
	var stderr bytes.Buffer
	cmd := kafka.DumpLog(bounded(t), args...)
	cmd.Stderr = &stderr
	want, err := cmd.Output()
	if err != nil {
		t.Fatalf("Kafka's dump tool: %v\n%s", err, &stderr)
	}
	got := logtool(t, append([]string{"kafka-dump-log"}, args...)...)
	sameLines(t, "lines of kafka-dump-log", strings.Split(string(got), "\n"), strings.Split(string(want), "\n"))
	return string(want)
}
