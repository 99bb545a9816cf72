//go:build linux || darwin

package process

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestSpecialFileInASegmentsPlaceIsRefused(t *testing.T) {
	t.Parallel()
	for name, place := range map[string]func(path string) error{
		"FIFO":          func(path string) error { return syscall.Mkfifo(path, 0o644) },
		"directory":     func(path string) error { return os.Mkdir(path, 0o755) },
		"device":        func(path string) error { return os.Symlink("/dev/zero", path) },
		"dangling link": func(path string) error { return os.Symlink("nowhere", path) },
		"looping link":  func(path string) error { return os.Symlink(path, path) },
	} {
		for _, m := range meetings {
			if m.piped() {
				continue
			}
			t.Run(name+"/"+m.line, func(t *testing.T) {
				dir := newPartition(t)
				must(t, os.Mkdir(dir, 0o755))
				must(t, place(filepath.Join(dir, firstLog)))
				if code, said := m.run(t, dir); code == 0 {
					t.Errorf("exit 0: %s", said)
				}
			})
		}
	}
}

func TestFIFOInASidecarsPlaceHangsNothing(t *testing.T) {
	t.Parallel()
	model := filled(t, 1000)
	for _, name := range []string{"00000000000000000000.index", "00000000000000000000.timeindex", "00000000000000000000.txnindex", "00000000000000001000.snapshot", "leader-epoch-checkpoint", "partition.metadata"} {
		for _, line := range []string{"verify", "dump --read-committed", "stat --deep", "recover", "append"} {
			dir := copyOf(t, model)
			must(t, os.RemoveAll(filepath.Join(dir, name)))
			must(t, syscall.Mkfifo(filepath.Join(dir, name), 0o644))
			p := logtool(t, append(strings.Fields(line), dir)...)
			if code := p.wait(); code != 0 && !strings.Contains(p.stderr.String()+p.stdout.String(), name) {
				t.Errorf("%s with a FIFO for %s: exit %d: %s", line, name, code, &p.stderr)
			}
		}
	}
}

func TestNothingIsWrittenThroughALink(t *testing.T) {
	t.Parallel()
	model := filled(t, 1000)
	torn := append(read(t, filepath.Join(model, firstLog)), "torn"...)
	must(t, os.WriteFile(filepath.Join(model, firstLog), torn, 0o644))
	for _, name := range []string{firstLog, "00000000000000000000.index", "00000000000000000000.timeindex", "leader-epoch-checkpoint", ".logtool"} {
		for _, line := range []string{"append --leader-epoch 3", "recover --rebuild-indexes", "truncate --to 0"} {
			t.Run(name+"/"+line, func(t *testing.T) {
				dir, outside := copyOf(t, model), t.TempDir()
				link, target := filepath.Join(dir, name), filepath.Join(outside, name)
				if name == ".logtool" {
					must(t, os.RemoveAll(link))
					target = outside
				} else {
					must(t, os.Rename(link, target))
				}
				must(t, os.Symlink(target, link))
				before := digest(t, outside)
				p := logtool(t, append(strings.Fields(line), dir)...).reading(bytes.NewReader(lines(1000)))
				if code := p.wait(); code != 0 && !strings.Contains(p.stderr.String()+p.stdout.String(), name) {
					t.Errorf("exit %d without naming the link: %s", code, &p.stderr)
				}
				before.check(t, outside)
			})
		}
	}
}
