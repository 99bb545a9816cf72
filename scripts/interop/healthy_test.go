//go:build interop

package interop

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// depths are the flags for each depth of verify.
var depths = [][]string{{"--quick"}, nil, {"--deep"}}

// alarms lists the errors and warnings that verify gives at one depth.
func alarms(t *testing.T, path string, depth []string) []finding {
	t.Helper()
	r := run(t, nil, append([]string{"verify", "--json", "--all", path}, depth...)...)
	if r.status > 1 {
		r.exits(t, 0)
	}
	found := slices.DeleteFunc(parse[report](t, r.stdout).Findings, func(f finding) bool { return f.Severity == "note" })
	if len(found) == 0 {
		r.exits(t, 0)
	}
	return found
}

// drawsNoAlarm fails the test at any error or warning, at any depth.
func drawsNoAlarm(t *testing.T, path string) {
	t.Helper()
	for _, depth := range depths {
		reportAlarms(t, depth, alarms(t, path, depth))
	}
}

// isLeftover reports a file that a clean stop leaves when it comes during a deletion or a cleaning.
func isLeftover(path string) bool {
	return strings.HasSuffix(path, ".deleted") || strings.HasSuffix(path, ".cleaned")
}

// drawsOnlyLeftovers allows a warning about each leftover, and no other alarm.
func drawsOnlyLeftovers(t *testing.T, path string) {
	t.Helper()
	for _, depth := range depths {
		reportAlarms(t, depth, slices.DeleteFunc(alarms(t, path, depth), func(f finding) bool {
			return f.Code == "leftover" && f.Severity == "warning" && isLeftover(f.Path)
		}))
	}
}

func reportAlarms(t *testing.T, depth []string, found []finding) {
	t.Helper()
	for _, f := range found[:min(len(found), 5)] {
		t.Errorf("verify %v, one of %d alarms: %s %s: %s: %s", depth, len(found), f.Severity, f.Code, f.Path, f.Message)
	}
}

// isHealthy requires that verify is quiet and that recover changes nothing.
func isHealthy(t *testing.T, path string) {
	t.Helper()
	drawsNoAlarm(t, path)
	before := digests(t, path)
	logtool(t, "recover", path)
	sameFiles(t, "files after recover", digests(t, path), before)
}

// isReadable runs the commands that read a partition.
func isReadable(t *testing.T, dir string) {
	t.Helper()
	logtool(t, "dump", dir)
	logtool(t, "stat", dir)
	logtool(t, "diff", dir, dir)
}

// digests maps the path of each file under dir to a hash of its bytes.
func digests(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = fmt.Sprintf("%x", sha256.Sum256(readFile(t, filepath.Join(dir, name))))
		}
		return err
	}))
	return files
}
