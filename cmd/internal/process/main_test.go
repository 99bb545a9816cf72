//go:build linux || darwin

package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "logtool/cmd" // so that a cached result is void when the program changes
)

// watchdog only ends a hang. No test depends on how long anything takes.
const watchdog = 2 * time.Minute

var (
	binary string
	long   = os.Getenv("LOGTOOL_LONG") != ""
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "logtool-process")
	if err == nil {
		binary = filepath.Join(dir, "logtool")
		build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "logtool")
		build.Stderr = os.Stderr
		err = errors.Join(build.Run(), os.Chmod(dir, 0o755), os.Chmod(binary, 0o755))
	}
	code := 1
	if err == nil {
		code = m.Run()
	}
	if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// process is one run of logtool.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

func logtool(t *testing.T, args ...string) *process {
	ctx, cancel := context.WithTimeout(context.Background(), watchdog)
	t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, binary, args...), t: t}
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	return p
}

func (p *process) reading(r io.Reader) *process {
	p.Stdin = r
	return p
}

// under runs the process under one of the shell's ulimit settings.
func (p *process) under(limit string) *process {
	p.Path, p.Args = "/bin/sh", append([]string{"sh", "-c", "ulimit " + limit + ` && exec "$@"`, "sh"}, p.Args...)
	return p
}

// wait runs the process to its end, and returns its exit code: −1 after a signal.
func (p *process) wait() int {
	p.t.Helper()
	if p.Process == nil {
		must(p.t, p.Start())
	}
	if err := p.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		p.t.Fatal(err)
	}
	return p.ProcessState.ExitCode()
}

// expect waits for an exit code, and for words on standard error.
func (p *process) expect(code int, words ...string) *process {
	p.t.Helper()
	if got := p.wait(); got != code {
		p.t.Fatalf("%v: exit %d, want %d\n%.1000s\n%.1000s", p.Args[1:], got, code, &p.stdout, &p.stderr)
	}
	for _, word := range words {
		if !strings.Contains(p.stderr.String(), word) {
			p.t.Fatalf("%v: no %q in: %.1000s", p.Args[1:], word, &p.stderr)
		}
	}
	return p
}

// withinCap holds a finished process to 1 GiB and 10 s. The time is the
// processor's, which a busy machine does not stretch.
func (p *process) withinCap() {
	p.t.Helper()
	peak := p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "linux" {
		peak <<= 10
	}
	spent := p.ProcessState.UserTime() + p.ProcessState.SystemTime()
	p.t.Logf("exit %d, %.2f s, %d MiB", p.ProcessState.ExitCode(), spent.Seconds(), peak>>20)
	if peak > 1<<30 || spent > 10*time.Second {
		p.t.Error("past the cap")
	}
}

// eventually waits for something that a running process is bound to do.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(watchdog); !done(); time.Sleep(200 * time.Microsecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}
