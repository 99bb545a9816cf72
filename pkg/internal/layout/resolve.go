package layout

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/tiered"
)

// Partition is a directory of segments.
type Partition struct {
	// Partition has no topic if the directory is not named TOPIC-N.
	checkpoint.Partition
	Source source.Tree
	Dir    string
	LogDir string // the broker's log directory that holds it, if any
	File   string // the one file of Dir that was asked for, if any
}

// Target is what a path on the command line stands for.
type Target struct {
	Path       string
	LogDir     string         // Path itself or the log directory around it, if any
	Whole      bool           // Path holds partitions
	Entries    []source.Entry // if so
	Partitions []Partition    // by topic and number
	Aside      []Aside        // by name
	Foreign    []string       // directories in it that are no partition's
}

// PartitionAt describes dir, which need not exist yet, as a partition.
func PartitionAt(tree source.Tree, dir string) (Partition, error) {
	p := Partition{Source: tree, Dir: filepath.Clean(dir)}
	// A link to a partition must lead to the lock of the broker that has it, whichever
	// end is in the log directory. The absolute path is the one by which a shell came.
	places := []string{p.Dir, tree.Real(dir)}
	if abs, err := filepath.Abs(dir); err == nil && tree.Real(abs) == places[1] {
		places = slices.Insert(places, 1, abs)
	}
	for _, place := range slices.Compact(places) {
		name, parent := filepath.Base(place), filepath.Dir(place)
		if name == "." || name == ".." || mount.Local(parent) != mount.Local(place) { // an archive is no part of its directory
			continue
		}
		id, named := parsePartition(name)
		named = named && checkpoint.TopicName.MatchString(id.Topic)
		inside, err := IsLogDir(tree, parent)
		if err != nil {
			return p, err
		}
		if named && (inside || p.Topic == "") {
			p.Partition = id
		}
		if inside {
			p.LogDir = parent
			break
		}
	}
	return p, nil
}

// Resolve tells whether path is a file, a partition or a log directory.
func Resolve(tree source.Tree, path string) (*Target, error) {
	path = mount.Inside(path)
	info, err := tree.Stat(path)
	if source.Missing(err) {
		return inUploads(tree, path, err)
	} else if err != nil {
		return nil, err
	}
	path = filepath.Clean(path)
	if !info.Mode.IsDir() {
		return resolveFile(tree, path, info)
	}
	t := &Target{Path: path}
	isLogDir, err := IsLogDir(tree, path)
	if err != nil {
		return nil, err
	}
	p, err := PartitionAt(tree, path)
	if err != nil {
		return nil, err
	}
	// Listing thousands of segments is spared where a sign is at hand.
	isPartition, err := source.Exists(tree, filepath.Join(path, checkpoint.EpochFile))
	var entries []source.Entry
	if isPartition = !isLogDir && (isPartition || p.Topic != "" && p.LogDir != ""); err == nil && !isPartition {
		if entries, err = tree.ReadDir(path); err == nil && !isLogDir {
			err = RefuseVolume(tree, path)
		}
	}
	if err != nil {
		return nil, err
	}
	if !isLogDir && tiered.Holds(entries) {
		return resolveUploads(tree, path, "")
	}
	if isPartition || !isLogDir && slices.ContainsFunc(entries, isPartitionFile) {
		t.LogDir, t.Partitions = p.LogDir, []Partition{p}
		return t, nil
	}
	if t.Whole = true; isLogDir {
		t.LogDir = path
	}
	t.addPartitions(tree, entries)
	if !isLogDir && len(t.Partitions) == 0 {
		if err := refuseAboveUploads(tree, path, entries); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("%s: is neither a Kafka partition nor a log directory: it holds no segment, %s or offset checkpoint", path, MetaProperties)
	}
	if !isLogDir && len(t.Foreign) > 0 { // passing over it in silence would be a false all-clear
		return nil, fmt.Errorf("%s: is not a broker's log directory, and %s in it is not named TOPIC-N; name the directories to work on", path, filepath.Base(t.Foreign[0]))
	}
	return t, nil
}

func resolveFile(tree source.Tree, path string, info source.Info) (*Target, error) {
	if !info.Mode.IsRegular() {
		return nil, source.NotRegular(path, info.Mode)
	}
	if tiered.IsUpload(filepath.Base(path)) {
		return resolveUpload(tree, path)
	}
	p, err := PartitionAt(tree, filepath.Dir(path))
	p.File = filepath.Base(path)
	return &Target{Path: path, LogDir: p.LogDir, Partitions: []Partition{p}}, err
}

func isPartitionFile(e source.Entry) bool {
	_, _, numbered := Parse(e.Name)
	return numbered || e.Name == checkpoint.EpochFile || e.Name == checkpoint.TopicIDFile || e.Name == StateDir || strings.HasSuffix(e.Name, Log)
}

func (t *Target) addPartitions(tree source.Tree, entries []source.Entry) {
	t.Entries = entries
	for _, e := range entries {
		dir := filepath.Join(t.Path, e.Name)
		if e.Type&fs.ModeSymlink != 0 {
			if info, err := tree.Stat(dir); err == nil {
				e.Type = info.Mode
			}
		}
		switch id, kind, named := parseDirectory(e.Name); {
		case !e.Type.IsDir() || e.Name == "remote-log-index-cache":
		case !named || kind == "" && !checkpoint.TopicName.MatchString(id.Topic):
			t.Foreign = append(t.Foreign, dir)
		case kind != "":
			t.Aside = append(t.Aside, Aside{id, dir, kind})
		default:
			t.Partitions = append(t.Partitions, Partition{Partition: id, Source: tree, Dir: dir, LogDir: t.LogDir})
		}
	}
	slices.SortStableFunc(t.Partitions, func(a, b Partition) int {
		if a.Topic == b.Topic {
			return int(a.Number - b.Number)
		}
		return strings.Compare(a.Topic, b.Topic)
	})
}

// Internal reports whether the partition belongs to one of Kafka's own topics.
func (p Partition) Internal() bool { return strings.HasPrefix(p.Topic, "__") }

// Of lists the partitions of one topic.
func (t *Target) Of(topic string) []Partition {
	from := sort.Search(len(t.Partitions), func(i int) bool { return t.Partitions[i].Topic >= topic })
	return t.Partitions[from:sort.Search(len(t.Partitions), func(i int) bool { return t.Partitions[i].Topic > topic })]
}
