package vfs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

func liesOn(dir, image string) bool {
	var st unix.Stat_t
	if unix.Stat(dir, &st) != nil {
		return false
	}
	under := slices.Concat(stack(deviceNode(st.Dev)), stack(storeOf(mountSource(dir))))
	read := storeOf(image)
	return slices.Contains(under, read) || slices.Contains(under, backingOf(read))
}

// deviceNode is a block device's directory in sysfs.
func deviceNode(dev uint64) string {
	return osFS{}.Real(fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(dev), unix.Minor(dev)))
}

// storeOf names a block device or a file, the same for all paths to it.
func storeOf(path string) string {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil {
		return ""
	} else if st.Mode&unix.S_IFMT == unix.S_IFBLK {
		return deviceNode(st.Rdev)
	}
	return fmt.Sprint(st.Dev, " ", st.Ino)
}

// backingOf is the store behind a loop device, or "".
func backingOf(node string) string {
	name, _ := os.ReadFile(filepath.Join(node, "loop", "backing_file")) // other devices have none
	return storeOf(strings.TrimSuffix(string(name), "\n"))
}

// stack lists a store and those under it: a partition's disk, the members of a
// volume or an array, a loop device's file.
func stack(store string) []string {
	if store == "" {
		return nil
	}
	all := append(stack(backingOf(store)), store)
	if _, err := os.Stat(filepath.Join(store, "partition")); err == nil {
		all = append(all, stack(filepath.Dir(store))...)
	}
	members, _ := os.ReadDir(filepath.Join(store, "slaves"))
	for _, m := range members {
		all = append(all, stack(osFS{}.Real(filepath.Join(store, "slaves", m.Name())))...)
	}
	return all
}

// mountSource is the device that is mounted at or above dir. Files on btrfs do not name it.
func mountSource(dir string) (device string) {
	mounts, _ := os.ReadFile("/proc/self/mounts")
	longest := 0
	for line := range strings.Lines(string(mounts)) {
		if f := strings.Fields(line); len(f) > 1 && len(f[1]) >= longest && strings.HasPrefix(dir+"/", strings.TrimSuffix(f[1], "/")+"/") {
			device, longest = f[0], len(f[1])
		}
	}
	if !filepath.IsAbs(device) {
		return ""
	}
	return device
}
