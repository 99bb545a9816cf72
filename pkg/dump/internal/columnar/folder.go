package columnar

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
)

const suffix = ".parquet"

// Folder writes one partition's rows. Each file is named by its first offset, and
// appears once it is whole. No offset is ever in two files, and none is taken away:
// a file replaces the earlier ones all of whose offsets it has, and is refused if it
// overlaps any other.
type Folder struct {
	Files, Rows int64 // that have appeared

	dir string
	// A file ends at this weight of records, whatever is decoded of them, so that a rerun cuts at the same offsets.
	limit int64
	open  *file
}

// NewFolder creates nothing before the first row.
func NewFolder(output string, id checkpoint.Partition) *Folder {
	number := strconv.Itoa(int(id.Number))
	if id.Number < 0 {
		number = "__HIVE_DEFAULT_PARTITION__" // null
	}
	topic := strings.ReplaceAll(url.QueryEscape(id.Topic), "+", "%20")
	return &Folder{dir: filepath.Join(output, "topic="+topic, "partition="+number), limit: 1 << 30}
}

// Write takes whole rows from [AppendRow].
func (d *Folder) Write(data []byte) (n int, err error) {
	for rest := data; len(rest) > 0 && err == nil; {
		if d.open == nil {
			if err := d.begin(); err != nil {
				return 0, err
			}
		}
		if rest, err = d.open.add(rest, d.limit); err == nil && d.open.weight >= d.limit {
			err = d.Commit()
		}
	}
	return len(data), err
}

// begin also removes what a killed run has left.
func (d *Folder) begin() error {
	if err := vfs.MkdirAll(d.dir); err != nil {
		return err
	}
	entries, err := vfs.Host.ReadDir(d.dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name, unfinishedPrefix) {
			err = errors.Join(err, vfs.Remove(filepath.Join(d.dir, e.Name)))
		}
	}
	if err == nil {
		d.open, err = create(d.dir)
	}
	return err
}

// Commit lets the open file appear, if there is one.
func (d *Folder) Commit() error {
	f := d.open
	if d.open = nil; f == nil {
		return nil
	}
	path, err := layout.Path(d.dir, f.first, suffix), f.finish()
	var replaced []string
	if err == nil {
		replaced, err = d.overlapped(f)
	}
	if err == nil {
		err = vfs.Host.Rename(f.path, path)
	}
	if err != nil {
		return errors.Join(err, vfs.Remove(f.path))
	}
	d.Files, d.Rows = d.Files+1, d.Rows+f.rows
	for _, old := range replaced {
		if old == path {
			continue
		} else if err := errors.Join(vfs.SyncDir(d.dir), vfs.Remove(old)); err != nil {
			return err
		}
	}
	return vfs.SyncDir(d.dir)
}

// Discard removes the open file, if there is one.
func (d *Folder) Discard() error {
	f := d.open
	if d.open = nil; f == nil {
		return nil
	}
	return errors.Join(f.out.Close(), vfs.Remove(f.path))
}

// overlapped lists the files that f replaces.
func (d *Folder) overlapped(f *file) (replaced []string, err error) {
	entries, err := vfs.Host.ReadDir(d.dir)
	if err != nil {
		return nil, err
	}
	refusal := func(path string) error {
		return fmt.Errorf("%s: an earlier run wrote it, and offsets %d-%d overlap it without holding all its records; they were not written. "+
			"Remove it, use another --output, or start after it with --from", path, f.first, f.last)
	}
	before := ""
	for _, e := range entries {
		first, rest, named := layout.Parse(e.Name)
		switch path := filepath.Join(d.dir, e.Name); {
		case !named || rest != suffix || first > f.last:
		case first < f.first:
			before = path
		default:
			if all, err := covers(f.path, path); err != nil || !all {
				return nil, cmp.Or(err, refusal(path))
			}
			replaced = append(replaced, path)
		}
	}
	if before != "" {
		if overlaps, err := reaches(before, f.first); err != nil || overlaps {
			return nil, cmp.Or(err, refusal(before))
		}
	}
	return replaced, nil
}
