//go:build interop

package interop

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"logtool/scripts/internal/broker"
)

const (
	testdata = "../../testdata"
	// patience bounds every wait. Only a failing test uses it up.
	patience = 5 * time.Minute
)

var (
	binaryPath string
	kafka      *broker.Kafka
)

func TestMain(m *testing.M) {
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) (err error) {
	dir, err := os.MkdirTemp("", "logtool-interop-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	ctx := context.Background()
	binaryPath = filepath.Join(dir, "logtool")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", binaryPath, "logtool")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build logtool: %w\n%s", err, output)
	}
	if kafka, err = broker.Install(ctx, broker.Current); err != nil {
		return err
	}
	m.Run()
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// bounded is the context for one step of a test.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func waitFor(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
