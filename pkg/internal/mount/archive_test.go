package mount

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"logtool/pkg/internal/source"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// failure holds err to be one that no caller takes for an end or an absence.
func failure(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || source.Missing(err) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v, want a failure with %q", err, text)
	}
}

// pack takes "NAME" for a file that holds its name, "NAME -> TARGET" for a symbolic link, and "=>" for a hard one.
func pack(t testing.TB, members ...string) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, m := range members {
		h := &tar.Header{Name: m, Mode: 0o644, Size: int64(len(m))}
		if words := strings.Fields(m); len(words) == 3 {
			h = &tar.Header{Name: words[0], Typeflag: map[string]byte{"->": tar.TypeSymlink, "=>": tar.TypeLink}[words[1]], Linkname: words[2]}
		}
		must(t, w.WriteHeader(h))
		_, err := w.Write([]byte(m)[:h.Size])
		must(t, err)
	}
	must(t, w.Close())
	return out.Bytes()
}

func compressed(t testing.TB, plain []byte) map[string][]byte {
	var zipped bytes.Buffer
	g := gzip.NewWriter(&zipped)
	_, err := g.Write(plain)
	z, zstdErr := zstd.NewWriter(nil)
	must(t, errors.Join(err, g.Close(), zstdErr))
	return map[string][]byte{"b.tar": plain, "b.tar.gz": zipped.Bytes(), "b.tar.zst": z.EncodeAll(plain, nil)}
}

func save(t testing.TB, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestArchiveReadsAsADirectory(t *testing.T) {
	for name, data := range compressed(t, pack(t, "./var/k/b", "/var/k/a", "var/k/d/up -> ../a", "var/k/hard => ./var/k/b", "var/k/link -> d")) {
		path := save(t, name, data)
		dir := Inside(path)
		if entries, err := Tree.ReadDir(dir); dir != filepath.Join(path, "var/k") || err != nil || len(entries) != 5 || entries[0].Name != "a" || !entries[2].Type.IsDir() {
			t.Errorf("%s holds %v, %v", dir, entries, err)
		}
		for file, want := range map[string]string{"a": "/var/k/a", "b": "./var/k/b", "hard": "./var/k/b", "link/up": "/var/k/a"} {
			if got, err := source.ReadFile(Tree, filepath.Join(dir, file)); string(got) != want {
				t.Errorf("%s: %s holds %q, %v", name, file, got, err)
			}
		}
		if _, err := Tree.Stat(filepath.Join(dir, "absent")); !source.Missing(err) || !strings.Contains(err.Error(), dir) {
			t.Errorf("an absent file gives %v", err)
		}
		if Tree.Real(filepath.Join(dir, "link/up")) != Tree.Real(filepath.Join(dir, "a")) {
			t.Error("a link has another real path than its target")
		}
		if err := RefuseWrite(filepath.Join(dir, "new")); !errors.Is(err, syscall.EROFS) {
			t.Errorf("writing gives %v", err)
		}
	}
}

func TestADirectoryIsNoArchive(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "b.tar")
	must(t, os.Mkdir(dir, 0o700))
	must(t, RefuseWrite(filepath.Join(dir, "orders-0")))
}

func TestEveryCutIsAFailure(t *testing.T) {
	plain := pack(t, "a", strings.Repeat("long/", 30)+"b")
	for name, data := range compressed(t, plain) {
		end, step := len(data), 1
		if name == "b.tar" {
			end, step = end-2*tarBlock+1, 64
		}
		for size := 0; size < end; size += step {
			_, err := Tree.Stat(save(t, name, data[:size]))
			failure(t, err, name+": ")
			failure(t, err, "cut short")
		}
	}
}

func TestZerosHideNoMembers(t *testing.T) {
	data := pack(t, "a", "b", "c")
	clear(data[2*tarBlock : 4*tarBlock])
	_, err := Tree.Stat(save(t, "b.tar", data))
	failure(t, err, "goes on after")
}

func TestNothingLeadsOut(t *testing.T) {
	secret := save(t, "secret", []byte("secret"))
	for members, text := range map[string]string{
		"../x":                   "leads out",
		"a/../../x":              "leads out",
		"x -> " + secret:         "leads out",
		"x -> ../secret":         "leads out",
		"d -> .,x -> d/../other": "leads out",
		"x => " + secret:         "no file in the archive",
		"x -> y,y -> x":          "40 links",
		"d -> /,d/x":             "not a directory",
	} {
		_, err := source.ReadFile(Tree, filepath.Join(save(t, "b.tar", pack(t, strings.Split(members, ",")...)), "x"))
		failure(t, err, text)
	}
}

func TestAnArchiveThatChanges(t *testing.T) {
	path := save(t, "b.tar", pack(t, "old"))
	f, _, err := Tree.Open(filepath.Join(path, "old"))
	must(t, errors.Join(err, os.Truncate(path, tarBlock+1)))
	defer f.Close()
	_, err = f.ReadAt(make([]byte, 3), 0)
	failure(t, err, "changed")
	must(t, os.WriteFile(path, pack(t, "new", "other"), 0o600))
	_, err = Tree.Stat(filepath.Join(path, "new"))
	must(t, err)
}

// A broker's active indexes are sparse.
func TestSparseMembers(t *testing.T) {
	want := append([]byte("head"), make([]byte, 1<<20)...)
	index := save(t, "index", want[:4])
	must(t, os.Truncate(index, int64(len(want))))
	for _, format := range []string{"gnu", "posix"} {
		path := filepath.Join(t.TempDir(), "b.tar")
		if said, err := exec.Command("tar", "--sparse", "--format", format, "-cf", path, "-C", filepath.Dir(index), "index").CombinedOutput(); err != nil {
			t.Skipf("this needs GNU tar: %v: %s", err, said)
		}
		if got, err := source.ReadFile(Tree, filepath.Join(path, "index")); !bytes.Equal(got, want) {
			t.Errorf("%s: got %d bytes, %v", format, len(got), err)
		}
	}
}
