// Package tiered reads a folder of tiered storage as the partition that it was
// uploaded from.
//
// An upload is one rolled segment, in objects named BASE-SEGMENTID.SUFFIX. Kafka's
// LocalTieredStorage keeps a file for each of the segment's own. Aiven's plugin
// joins the small ones in .indexes, describes them in .rsm-manifest, and may store
// the log as zstd frames. Each leader uploads its own segments, so uploads overlap,
// and after an unclean election they disagree.
package tiered

import (
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/source"
)

var (
	objectName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{20})(-[\w-]{22})?(\.[a-z_-]+)$`) })
	// A folder is TOPIC-N-TOPICID, or TOPIC-TOPICID/N.
	folderName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:-\d+-([\w-]{22})|-([\w-]{22})/\d+)$`) })
)

// IsUpload reports whether name is that of an uploaded log.
func IsUpload(name string) bool {
	match := objectName().FindStringSubmatch(name)
	return match != nil && match[2] != "" && match[3] == log
}

// Holds reports whether a directory is a folder of uploads, and has no segment of its own.
func Holds(entries []source.Entry) bool {
	return slices.ContainsFunc(entries, func(e source.Entry) bool { return IsUpload(e.Name) }) &&
		!slices.ContainsFunc(entries, func(e source.Entry) bool { return len(e.Name) == 20+len(log) && e.Name[20:] == log })
}

// Folder is a Tree in which one directory holds the partition in the place of the uploads.
type Folder struct {
	source.Tree
	// LeftOut tells of each upload that may hold records which the partition does not.
	LeftOut []string

	dir   string
	info  source.Info
	files map[string]object
}

// Open lays the partition over the folder dir. If local is not "", that is the same
// partition's directory on a broker, and its segments are joined to the uploads.
func Open(t source.Tree, dir, local string) (_ *Folder, err error) {
	f := &Folder{Tree: t, dir: filepath.Clean(dir), files: map[string]object{}}
	if f.info, err = t.Stat(dir); err != nil {
		return nil, err
	}
	uploads, err := list(t, dir, false)
	if err != nil {
		return nil, err
	}
	var topicID string
	if match := folderName().FindStringSubmatch(filepath.ToSlash(t.Real(dir))); match != nil && checkpoint.CheckTopicID(match[1]+match[2]) == nil {
		topicID = match[1] + match[2]
	}
	if local != "" {
		segments, err := list(t, local, true)
		if uploads = append(uploads, segments...); err != nil {
			return nil, err
		}
		data, err := source.ReadFile(t, filepath.Join(local, checkpoint.TopicIDFile))
		if err != nil && !source.Missing(err) {
			return nil, err
		}
		if own, fault := checkpoint.ParseTopicID(data); fault == nil && topicID != "" && own != topicID {
			return nil, fmt.Errorf("%s: has topic id %s, but %s has %s; they are not one partition", local, own, dir, topicID)
		} else if fault == nil {
			topicID = own
		}
	}
	if topicID != "" {
		f.files[checkpoint.TopicIDFile] = inMemory(checkpoint.FormatTopicID(topicID))
	}
	if err := each(uploads, (*upload).describe); err != nil {
		return nil, err
	}
	return f, f.join(uploads)
}

// OpenOne is a Folder in which one uploaded log lies alone, unpacked, under its own name.
func OpenOne(t source.Tree, path string) (*Folder, error) {
	f := &Folder{Tree: t, dir: filepath.Dir(path), files: map[string]object{}}
	uploads, err := list(t, f.dir, false)
	for _, u := range uploads {
		if u.stem+log == path && err == nil {
			err = u.describe()
			f.files[filepath.Base(path)] = u.parts[log]
		}
	}
	return f, err
}

// each works on many uploads at once, since each request to a bucket takes long.
func each(uploads []*upload, work func(*upload) error) error {
	var group errgroup.Group
	group.SetLimit(8)
	for _, u := range uploads {
		group.Go(func() error { return work(u) })
	}
	return group.Wait()
}

// list finds the uploads in a folder, or the segments in a partition's directory.
func list(t source.Tree, dir string, local bool) (uploads []*upload, err error) {
	entries, err := t.ReadDir(dir)
	suffixes := map[string][]string{}
	for _, e := range entries {
		if match := objectName().FindStringSubmatch(e.Name); match != nil && local == (match[2] == "") {
			suffixes[match[1]+match[2]] = append(suffixes[match[1]+match[2]], match[3])
		}
	}
	for _, stem := range slices.Sorted(maps.Keys(suffixes)) {
		if base, fault := strconv.ParseInt(stem[:20], 10, 64); fault == nil && slices.Contains(suffixes[stem], log) {
			uploads = append(uploads, &upload{tree: t, stem: filepath.Join(dir, stem), suffixes: suffixes[stem], base: base, local: local})
		}
	}
	return uploads, err
}

// find gives a file of the partition. inside is false for a path that is the tree's below.
func (f *Folder) find(path string) (o object, inside bool, err error) {
	path = filepath.Clean(path)
	if filepath.Dir(path) != f.dir && filepath.Dir(filepath.Dir(path)) != f.dir || path == f.dir || filepath.Base(path) == ".." {
		return o, false, nil
	}
	if o, found := f.files[filepath.Base(path)]; found && filepath.Dir(path) == f.dir {
		return o, true, nil
	}
	return o, true, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
}

// Open implements source.Tree.
func (f *Folder) Open(path string) (source.File, int64, error) {
	o, inside, err := f.find(path)
	if !inside {
		return f.Tree.Open(path)
	} else if err != nil {
		return nil, 0, err
	}
	r, err := o.open()
	return file{r, f.describe(o)}, o.size, err
}

func (f *Folder) describe(o object) source.Info {
	return source.Info{Attr: source.Attr{Mode: 0o644, UID: f.info.UID, GID: f.info.GID, ModTime: o.modTime}, Size: o.size}
}

// Stat implements source.Tree.
func (f *Folder) Stat(path string) (source.Info, error) { return f.stat(path, f.Tree.Stat) }

// Lstat implements source.Tree.
func (f *Folder) Lstat(path string) (source.Info, error) { return f.stat(path, f.Tree.Lstat) }

func (f *Folder) stat(path string, under func(string) (source.Info, error)) (source.Info, error) {
	o, inside, err := f.find(path)
	if !inside {
		return under(path)
	}
	return f.describe(o), err
}

// ReadDir implements source.Tree.
func (f *Folder) ReadDir(path string) (entries []source.Entry, err error) {
	if filepath.Clean(path) != f.dir {
		return f.Tree.ReadDir(path)
	}
	for _, name := range slices.Sorted(maps.Keys(f.files)) {
		entries = append(entries, source.Entry{Name: name})
	}
	return entries, nil
}
