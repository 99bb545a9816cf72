package partition_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/vfs/memfs"
	repair "logtool/pkg/recover"
)

var background = context.Background()

// simulate mounts a simulated disk for the test, and gives a directory on it.
func simulate(t *testing.T) (*memfs.FS, string) {
	root, err := filepath.Abs("/simulated")
	fixture.Must(t, err)
	disk, dir := memfs.New(root), filepath.Join(root, "data")
	t.Cleanup(disk.Mount())
	fixture.Must(t, errors.Join(disk.Mkdir(dir), disk.SyncDir(root)))
	return disk, dir
}

// drawsNoAlarm has verify read every record, and takes nothing but its notes. An open
// transaction is the test's own doing.
func drawsNoAlarm(t testing.TB, path string) {
	t.Helper()
	report, err := repair.Verify(background, []string{path}, repair.Options{Depth: repair.Deep})
	fixture.Must(t, err)
	for _, f := range report.Findings {
		if f.Severity != repair.Note && f.Code != repair.CodeOpenTransaction {
			t.Errorf("verify: %s %s %s: %s", f.Severity, f.Code, f.Path, f.Message)
		}
	}
}
