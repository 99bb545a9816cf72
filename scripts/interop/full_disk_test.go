//go:build interop && linux

package interop

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"logtool/scripts/internal/broker"
)

func TestTrimFreesAFullDisk(t *testing.T) {
	v := mountNew(t, "mkfs.ext4", "-q", "-m", "0")
	logDir := filepath.Join(v.dir, "kafka")
	check(t, os.CopyFS(logDir, os.DirFS(filepath.Join(testdata, "clean"))))
	filler, err := os.Create(filepath.Join(v.dir, "filler"))
	check(t, err)
	for size, end := int64(512<<20), int64(0); size >= 1024; {
		if err := syscall.Fallocate(int(filler.Fd()), 0, end, size); errors.Is(err, syscall.ENOSPC) {
			size /= 2
		} else {
			check(t, err)
			end += size
		}
	}
	check(t, errors.Join(filler.Sync(), filler.Close()))
	available := func() int64 {
		var fs syscall.Statfs_t
		syscall.Sync()
		check(t, syscall.Statfs(v.dir, &fs))
		return int64(fs.Bavail) * fs.Bsize
	}
	if free := available(); free > 0 {
		t.Fatalf("the disk still has %d bytes", free)
	}
	if r := run(t, nil, "trim", logDir, "--free", "50KiB", "--undo-dir", filepath.Join(v.dir, "spare")); r.status != 2 {
		t.Errorf("an undo directory on the same disk: exit %d", r.status)
	}
	logtool(t, "trim", logDir, "--free", "50KiB", "--undo-dir", t.TempDir())
	logtool(t, "trim", logDir, "--free", "50KiB", "--no-undo")
	if free := available(); free < 100<<10 {
		t.Errorf("only %d bytes are free", free)
	}
	check(t, os.Remove(filler.Name()))
	n := start(t, logDir, nil)
	consumed, err := n.client.Consume(bounded(t), "orders", 0, broker.ReadUncommitted)
	first := parse[struct{ Offset int64 }](t, logtool(t, "lookup-ts", filepath.Join(logDir, "orders-0"), "earliest", "--json")).Offset
	if check(t, err); first == 0 || int64(len(consumed)) != 887-first {
		t.Errorf("orders-0 has %d records from offset %d on", len(consumed), first)
	}
}
