//go:build linux || darwin

package process

import (
	"regexp"
	"syscall"
	"testing"
)

func TestInterruptedCheckDoesNotLookHealthy(t *testing.T) {
	t.Parallel()
	segment := read(t, glob(t, filled(t, 20_000), "*.log")[0])
	if len(segment) < 256<<10 {
		t.Fatalf("%d bytes could wait in the pipe unread", len(segment))
	}
	p := logtool(t, "verify", "-", "--format", "prometheus")
	pipe, err := p.StdinPipe()
	must(t, err)
	must(t, p.Start())
	_, err = pipe.Write(segment)
	must(t, err)
	must(t, p.Process.Signal(syscall.SIGTERM))
	for err == nil { // until it has stopped reading
		_, err = pipe.Write(segment)
	}
	p.expect(2, "interrupted")
	if !regexp.MustCompile(`(?s)_complete\{[^}]*\} 0\n.*_ok\{[^}]*\} 0\n$`).Match(p.stdout.Bytes()) {
		t.Fatalf("it printed:\n%s", &p.stdout)
	}
}
