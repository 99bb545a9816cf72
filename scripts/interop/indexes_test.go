//go:build interop

package interop

import (
	"os"
	"path/filepath"
	"testing"

	"logtool/scripts/internal/broker"
)

func TestRebuiltIndexesEqualTheBrokers(t *testing.T) {
	const indexes = "[^_]*/*index" // a starting broker writes to the internal topics
	for _, interval := range []string{"4096", "200"} {
		t.Run("every "+interval+" bytes", func(t *testing.T) {
			theirs := copyOf(t, filepath.Join(testdata, "clean"))
			// The empty partition takes a log of magic 0, 1 and 2.
			for name, data := range contents(t, filepath.Join(testdata, "legacy", "mixed-gzip-0"), "*.log") {
				check(t, os.WriteFile(filepath.Join(theirs, "empty-0", name), []byte(data), 0o644))
			}
			removeAll(t, theirs, indexes)
			ours := copyOf(t, theirs)

			forceRecovery(t, theirs)
			n := start(t, theirs, broker.Properties{"log.index.interval.bytes": interval})
			check(t, n.Stop(t.Context()))
			logtool(t, "recover", ours, "--rebuild-indexes", "--index-interval-bytes", interval)

			sameFiles(t, "rebuilt indexes", contents(t, ours, indexes), contents(t, theirs, indexes))
		})
	}
}
