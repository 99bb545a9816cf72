//go:build interop && linux

package remote

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAMendedCopyIsMadeHere(t *testing.T) {
	onBoth(t, func(t *testing.T, p *place) {
		out := filepath.Join(t.TempDir(), "big")
		p.cutAt.Store(40 << 20)
		p.run(t, "recover", "@/big", "--output", out).want(t, 2, "run the same command again")
		p.cutAt.Store(0)
		p.sent.Store(0)
		p.run(t, "recover", "@/big", "--output", out).want(t, 0)
		if sent, whole := p.sent.Load(), int64(bigSegments*bigBatches*batchBytes); sent >= whole {
			t.Errorf("the second run fetched %d bytes of %d", sent, whole)
		}
		p.run(t, "diff", filepath.Join(data, "big"), out).want(t, 0)
		p.run(t, "verify", "--strict", out).want(t, 0)
	})
}

func TestUploadsReadAsAPartition(t *testing.T) {
	local, folder := filepath.Join(data, "clean/txn-0"), filepath.Join(data, "uploads")
	check(t, os.Mkdir(folder, 0o755))
	files, err := filepath.Glob(filepath.Join(local, "0*[gx]"))
	check(t, err)
	for _, file := range files {
		check(t, os.Link(file, filepath.Join(folder, strings.Replace(filepath.Base(file), ".", "-oAtiIQ95REujbuzNd_lkLQ.", 1))))
	}
	check(t, store.Upload(folder, "backups/kafka/uploads"))
	onBoth(t, func(t *testing.T, p *place) {
		out := filepath.Join(t.TempDir(), "txn-0")
		p.run(t, "verify", "--strict", "@/uploads").want(t, 0)
		p.run(t, "recover", "@/uploads", local, "--output", out).want(t, 0)
		want := p.run(t, "dump", "--json", local).want(t, 0).stdout
		for _, path := range []string{"@/uploads", out} {
			if p.run(t, "dump", "--json", path).want(t, 0).stdout != want {
				t.Errorf("%s dumps other records", path)
			}
		}
	})
}
