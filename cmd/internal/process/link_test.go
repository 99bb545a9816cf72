//go:build linux || darwin

package process

import (
	"os"
	"path/filepath"
	"testing"

	"logtool/pkg/partition"
)

func TestALinkedPartitionKeepsItsLogDirectorysLock(t *testing.T) {
	logDir, disk := filepath.Join(t.TempDir(), "kafka"), t.TempDir()
	must(t, os.CopyFS(logDir, os.DirFS("../../../testdata/clean")))
	link := filepath.Join(logDir, "orders-0")
	must(t, os.Rename(link, filepath.Join(disk, "orders-0")))
	must(t, os.Symlink(filepath.Join(disk, "orders-0"), link))
	must(t, os.CopyFS(filepath.Join(disk, "orders-1"), os.DirFS(filepath.Join(logDir, "orders-1"))))
	writer, err := partition.Open(filepath.Join(logDir, "empty-0"), partition.Config{}) // which locks as a broker does
	must(t, err)
	defer func() { must(t, writer.Shutdown(t.Context())) }()

	truncate := func(path string) *process {
		p := logtool(t, "truncate", path, "--to", "0")
		p.Dir = link // and so is $PWD
		return p
	}
	truncate(".").expect(2, logDir, "by a broker")
	truncate("../orders-0").expect(2, logDir, "by a broker")
	truncate("../orders-1").expect(0) // the copy on the other disk
}
