package vfs

import (
	"encoding/binary"
	"io/fs"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"logtool/pkg/internal/source"
)

// Where the fields of the kernel's directory entries lie.
const (
	lengthAt = unsafe.Offsetof(unix.Dirent{}.Reclen)
	typeAt   = unsafe.Offsetof(unix.Dirent{}.Type)
	nameAt   = unsafe.Offsetof(unix.Dirent{}.Name)
)

// listDirect does without the two allocations that os.ReadDir has for each name, which
// count among thousands of segments. It is false on any failure, and at anything but
// files, directories and links: os.ReadDir then says what that is.
func listDirect(path string, tell func([]source.Entry)) ([]source.Entry, bool) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, false
	}
	defer func() { _ = unix.Close(fd) }()
	var buf [8 << 10]byte
	var parts [][]source.Entry
	for {
		n, err := unix.Getdents(fd, buf[:])
		if err != nil {
			return nil, false
		} else if n == 0 {
			break
		}
		part, ok := parseEntries(buf[:n])
		if !ok {
			return nil, false
		}
		tell(part)
		parts = append(parts, part)
	}
	entries := slices.Concat(parts...)
	slices.SortFunc(entries, func(a, b source.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, true
}

func parseEntries(data []byte) (entries []source.Entry, ok bool) {
	const usual = 48 // bytes in the entry of a segment's file
	entries = make([]source.Entry, 0, len(data)/usual+1)
	for text := string(data); len(data) > 0; {
		length := binary.NativeEndian.Uint16(data[lengthAt:])
		var e source.Entry
		e.Name, _, _ = strings.Cut(text[nameAt:length], "\x00")
		switch data[typeAt] {
		case unix.DT_REG:
		case unix.DT_DIR:
			e.Type = fs.ModeDir
		case unix.DT_LNK:
			e.Type = fs.ModeSymlink
		default:
			return nil, false
		}
		if e.Name != "." && e.Name != ".." {
			entries = append(entries, e)
		}
		data, text = data[length:], text[length:]
	}
	return entries, true
}
