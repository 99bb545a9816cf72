package release

import (
	"archive/tar"
	"bytes"
	"errors"
	"flag"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

var (
	killable    = flag.String("killable", "", "with -record: write the stored runs too, with this build of the release and kill.patch")
	archiveFile = filepath.Join(testdata, "release", "runs.tar.zst")
)

// moments is whole directories by the moment of a run at which they were taken:
// "before", "after", and "killed-N" before its Nth rename, removal or cut.
type moments map[string]tree

// readArchive gives the moments of each stored run.
func readArchive(t *testing.T) map[string]moments {
	unpacked, err := zstd.NewReader(bytes.NewReader(read(t, archiveFile)))
	must(t, err)
	defer unpacked.Close()
	all := map[string]moments{}
	for archive := tar.NewReader(unpacked); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return all
		}
		must(t, err)
		parts := strings.SplitN(header.Name, "/", 3)
		run, moment, name := parts[0], parts[1], parts[2]
		if all[run] == nil {
			all[run] = moments{}
		}
		if all[run][moment] == nil {
			all[run][moment] = tree{}
		}
		data := make([]byte, header.Size)
		_, err = io.ReadFull(archive, data)
		must(t, err)
		all[run][moment][name] = data
	}
}

func writeArchive(t *testing.T) {
	var packed bytes.Buffer
	packer, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	must(t, err)
	archive := tar.NewWriter(packer)
	for _, run := range storedRuns {
		t.Run("record "+run.name, func(t *testing.T) {
			taken := run.record(t)
			for _, moment := range slices.Sorted(maps.Keys(taken)) {
				for _, name := range taken[moment].names() {
					data := taken[moment][name]
					must(t, archive.WriteHeader(&tar.Header{Name: run.name + "/" + moment + "/" + name, Mode: 0o755, Size: int64(len(data))}))
					_, err := archive.Write(data)
					must(t, err)
				}
			}
		})
	}
	must(t, errors.Join(archive.Close(), packer.Close(), os.WriteFile(archiveFile, packed.Bytes(), 0o644)))
}

// record has the release make the run: once to its end, and then killed at each step.
func (run storedRun) record(t *testing.T) moments {
	w := newWorld(t, orders)
	run.edit(w)
	maps.DeleteFunc(w.files, func(name string, _ []byte) bool {
		return strings.HasPrefix(name, "replica/") || strings.HasPrefix(name, "log/__cluster_metadata-0/")
	})
	w.files.enter(t)
	taken := moments{"before": w.files, "after": succeed(t, run.line)}
	start, line := taken["before"], run.line
	switch run.killed {
	case never:
		return taken
	case inUndo:
		start, line = taken["after"], run.undoLine()
	}
	for n, last := 1, start; ; n++ {
		start.replace(t, readTree(t, "."))
		c := exec.Command(*killable, strings.Fields(line)...)
		c.Env = append(os.Environ(), "KILL_AT="+strconv.Itoa(n))
		if err := c.Run(); err == nil {
			return taken
		} else if c.ProcessState.ExitCode() != -1 {
			t.Fatalf("%s: %v", line, err)
		}
		if now := readTree(t, "."); !slices.Equal(now.names(), last.names()) || now.kafkas().unlike(last.kafkas()) != nil {
			taken["killed-"+strconv.Itoa(n)], last = now, now
		}
	}
}
