//go:build interop

package fleet

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"logtool/cmd"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// blocks gives the YAML of the page: its rules for Prometheus, and all the rest.
func blocks(t *testing.T) (rules []byte, manifests [][]byte) {
	page, err := os.ReadFile("../../docs/fleet.md")
	check(t, err)
	for _, block := range regexp.MustCompile("(?ms)^```yaml\n(.*?)^```$").FindAllSubmatch(page, -1) {
		if bytes.HasPrefix(block[1], []byte("groups:")) {
			rules = block[1]
		} else {
			manifests = append(manifests, block[1])
		}
	}
	if rules == nil || manifests == nil {
		t.Fatal("the page has no rules, or no manifests")
	}
	return rules, manifests
}

// logs copies a healthy log directory to one of the given name.
func logs(t *testing.T, name string) string {
	dir := filepath.Join(t.TempDir(), name)
	check(t, os.CopyFS(dir, os.DirFS("../../testdata/clean")))
	return dir
}

func logtool(t *testing.T, exit int, args ...string) []byte {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if got := cmd.Run(args, nil, &stdout, &stderr); got != exit {
		t.Fatalf("%q: exit %d, want %d\n%s%s", args, got, exit, &stdout, &stderr)
	}
	return stdout.Bytes()
}
