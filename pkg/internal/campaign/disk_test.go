package campaign

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	pageSize    = 4096
	cleanMarker = ".kafka_cleanshutdown"
)

// disk is a log directory's files, by their slashed paths within it.
type disk map[string][]byte

// write makes dir hold these files and no others.
func (d disk) write(dir string) {
	must(os.RemoveAll(dir))
	for name, data := range d {
		file := filepath.Join(dir, name)
		must(os.MkdirAll(filepath.Dir(file), 0o755))
		must(os.WriteFile(file, data, 0o644))
	}
}

// update makes some files of dir as they are here, or absent.
func (d disk) update(dir string, names []string) {
	for _, name := range names {
		if file := filepath.Join(dir, name); d.has(name) {
			must(os.WriteFile(file, d[name], 0o644))
		} else {
			must(os.Remove(file))
		}
	}
}

// keep writes to a directory of the user's, and so replaces nothing.
func (d disk) keep(dir string) {
	if _, err := os.Stat(dir); err != nil {
		d.write(dir)
	} else if len(d.differences(readDisk(dir))) > 0 {
		panic(dir + " already holds something else")
	}
}

// readDisk reads all but logtool's own files.
func readDisk(dir string) disk {
	d, root := disk{}, os.DirFS(dir)
	must(fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Name() == ".logtool":
			return fs.SkipDir
		case !entry.IsDir():
			d[name], err = fs.ReadFile(root, name)
		}
		return err
	}))
	return d
}

func (d disk) has(name string) bool {
	_, found := d[name]
	return found
}

// logs lists a partition's segment files in order.
func (d disk) logs(partition string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d)), func(name string) bool { return path.Dir(name) != partition || !isLog(name) })
}

func isLog(name string) bool { return strings.HasSuffix(name, ".log") }

// differences lists the files that only one has, or that differ.
func (d disk) differences(other disk) (names []string) {
	for name, data := range d {
		if !other.has(name) || !bytes.Equal(data, other[name]) {
			names = append(names, name)
		}
	}
	for name := range other {
		if !d.has(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// exchange swaps two names, of which either may be absent.
func (d disk) exchange(a, b string) {
	was := maps.Clone(d)
	for to, from := range map[string]string{a: b, b: a} {
		if delete(d, to); was.has(from) {
			d[to] = was[from]
		}
	}
}
