//go:build interop

package interop

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"logtool/scripts/internal/workload"
)

// Each seed gives two replicas.
const workloadSeeds = 500

func TestWorkloadsDrawNoAlarm(t *testing.T) {
	out := t.TempDir()
	check(t, workload.Generate(t.Context(), kafka, out, workload.Seeds(0, workloadSeeds)))
	if got := len(glob(t, out, "*/s*-0")); got != 2*workloadSeeds {
		t.Fatalf("there are %d partitions, want %d", got, 2*workloadSeeds)
	}
	for _, logDir := range glob(t, out, "*") {
		name, judge := filepath.Base(logDir), isHealthy
		if strings.Contains(name, "-deleting") {
			judge = isHealthyButForLeftovers
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, dir := range glob(t, logDir, "s*-0") {
				t.Run(filepath.Base(dir), func(t *testing.T) {
					isReadable(t, dir)
					judge(t, copyOf(t, dir))
				})
			}
			judge(t, logDir)
		})
	}
}

// isHealthyButForLeftovers lets recover remove leftovers, and touch no other of Kafka's.
func isHealthyButForLeftovers(t *testing.T, path string) {
	t.Helper()
	drawsOnlyLeftovers(t, path)
	kept := func() map[string]string {
		files := digests(t, path)
		maps.DeleteFunc(files, func(name, _ string) bool {
			return isLeftover(name) || strings.Contains(name, ".logtool/")
		})
		return files
	}
	before := kept()
	logtool(t, "recover", path)
	sameFiles(t, "files after recover", kept(), before)
}
