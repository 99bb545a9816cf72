package dumplog

import (
	"context"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestFailuresAreOneLine(t *testing.T) {
	t.Chdir(testCase{files: files{"1.log": join(sound, zeros(99)), "0.index": offsetEntry(3, 9999)}}.directory(t))
	for _, c := range []struct {
		args   string
		status int
		want   string
	}{
		{"--files 1.log", 1, "1.log: position 237: the length field, 0, is too small"},
		{"--files 0.index", 1, "0.index: position 0: the entry points to position 9999 of 0.log"},
		{"--files 0.log --value-decoder-class com.example.Avro", 2, "com.example.Avro: loading a Java class needs a JVM"},
		{"--files 0.log --max-bytes 1MB", 1, "--max-bytes takes a number"},
		{"--files \x1b[2J.log", 1, `\x1b[2J.log: the name`},
		{"--files 0.log 1.log", 0, `ignoring ["1.log"]`},
	} {
		status, _, stderr := dumpLog(t, c.args)
		if status != c.status || !strings.Contains(stderr, c.want) || strings.Count(stderr, "\n") != 1 {
			t.Errorf("%q: status %d and %q, want %d and %q", c.args, status, stderr, c.status, c.want)
		}
	}
}

func TestHelpNamesEveryFlag(t *testing.T) {
	status, stdout, _ := dumpLog(t, "--help")
	for _, name := range Flags() {
		if status != 0 || !strings.Contains(stdout, "  --"+name+" ") {
			t.Errorf("status %d, or no --%s in:\n%s", status, name, stdout)
		}
	}
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }

func TestFailedWrite(t *testing.T) {
	t.Chdir(testCase{}.directory(t))
	for cause, want := range map[error]int{syscall.EPIPE: 0, syscall.ENOSPC: 2} {
		for _, args := range []string{"--files 0.log", "--files 0.log,9.log", "--help"} {
			var stderr strings.Builder
			stdout := failingWriter{&os.PathError{Op: "write", Path: "stdout", Err: cause}}
			if status := Run(t.Context(), strings.Fields(args), stdout, &stderr); status != want || (stderr.Len() > 0) != (want != 0) {
				t.Errorf("%s, %v: status %d and %q, want %d", args, cause, status, stderr.String(), want)
			}
		}
	}
}

func TestCancelled(t *testing.T) {
	t.Chdir(testCase{}.directory(t))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if status := Run(ctx, []string{"--files", "0.log"}, io.Discard, io.Discard); status != 2 {
		t.Errorf("status %d, want 2", status)
	}
}

func TestHugeBatchIsListedButNotDecoded(t *testing.T) {
	const size = 256<<20 + 1
	t.Chdir(testCase{files: files{"0.log": put(sound, 8, i32(size-12)...)}}.directory(t))
	check(t, os.Truncate("0.log", size))
	status, stdout, stderr := dumpLog(t, "--files 0.log --deep-iteration")
	if status != 2 || !strings.HasSuffix(stdout, "isvalid: false\n") || !strings.Contains(stderr, "past the limit") {
		t.Errorf("status %d\n%s%s", status, stdout, stderr)
	}
}
