package offsets

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/segment/evidence"
)

const (
	offsetsTopic = "__consumer_offsets"
	// usualPartitions is the default of offsets.topic.num.partitions.
	usualPartitions = 50
)

// cluster is what the paths of a call hold.
type cluster struct {
	Options
	logs  map[int32][]replica // of __consumer_offsets, by partition
	data  map[checkpoint.Partition][]replica
	image *kraft.Image // nil without a whole metadata log
}

func find(ctx context.Context, paths []string, options Options) (*cluster, error) {
	inventory, err := layout.Take(mount.Tree, paths)
	if err != nil {
		return nil, err
	}
	c := &cluster{Options: options, logs: map[int32][]replica{}, data: map[checkpoint.Partition][]replica{}}
	var named evidence.Witness[checkpoint.Meta] // the first with a cluster id
	for _, d := range inventory {
		files, err := evidence.OfLogDir(d.Source, d.Path, false)
		if err != nil {
			return nil, err
		}
		if id := files.Meta.Claims.ClusterID; named.Claims.ClusterID == "" {
			named = files.Meta
		} else if id != "" && id != named.Claims.ClusterID {
			return nil, fmt.Errorf("%s and %s name different clusters; give the directories of one", source.Spell(named.Path), source.Spell(files.Meta.Path))
		}
		if err := c.add(ctx, d, files); err != nil {
			return nil, err
		}
	}
	if len(c.logs) == 0 {
		return nil, fmt.Errorf("%s: no partition of %s is there; name its directories, or the log directories that hold them", strings.Join(paths, ", "), offsetsTopic)
	}
	return c, nil
}

func (c *cluster) add(ctx context.Context, d *layout.LogDir, files *evidence.LogDir) error {
	for _, p := range d.Asked {
		number, holdsOffsets := p.Number, p.Topic == offsetsTopic
		if p.Topic == "" { // a stray, or a copy with something added to its name
			_, err := fmt.Sscanf(filepath.Base(p.Dir), offsetsTopic+"-%d", &number)
			holdsOffsets = err == nil
		}
		if p.File != "" {
			return fmt.Errorf("%s: is a file, and a later one may overrule it; name the partition's directory", source.Spell(filepath.Join(p.Dir, p.File)))
		} else if _, err := p.Source.Stat(p.Dir); err != nil {
			return err
		} else if holdsOffsets {
			c.logs[number] = append(c.logs[number], replica{p, files})
		}
	}
	all, err := d.All()
	if err != nil {
		return err
	}
	partitions := all.Partitions
	if d.Path == "" {
		partitions = d.Asked
	}
	for _, p := range partitions {
		c.data[p.Partition] = append(c.data[p.Partition], replica{p, files})
		if p.Topic == layout.MetadataTopic && c.image == nil {
			if c.image, err = kraft.ReadImage(ctx, p.Source, p.Dir); err != nil {
				return err
			}
		}
	}
	return nil
}

// assigned has the replicas of each partition of __consumer_offsets, if the metadata log tells.
func (c *cluster) assigned() map[int32][]kraft.Replica {
	return cmp.Or(c.image, new(kraft.Image)).Topics[offsetsTopic].Partitions
}

// wanted lists the partitions to read.
func (c *cluster) wanted(r *Result) []int32 {
	numbers, n := slices.Sorted(maps.Keys(c.logs)), len(c.assigned())
	if c.Group != "" && n > 0 {
		return slices.DeleteFunc(numbers, func(number int32) bool { return number != partitionOf(c.Group, n) })
	} else if c.Group == "" && len(numbers) < n {
		r.Notes = append(r.Notes, fmt.Sprintf("the paths hold %d of the %d partitions of %s; the groups of the others are not listed", len(numbers), n, offsetsTopic))
	} else if c.Group == "" && n == 0 && len(numbers) < usualPartitions {
		r.Notes = append(r.Notes, fmt.Sprintf("the paths hold %d of the partitions of %s, of which there are usually %d; the groups of any others are not listed", len(numbers), offsetsTopic, usualPartitions))
	}
	return numbers
}

// noteUnseen says if a replica that was not given might hold more.
func (c *cluster) noteUnseen(r *Result, numbers []int32) {
	if slices.ContainsFunc(numbers, func(n int32) bool { return len(c.logs[n]) < len(c.assigned()[n]) }) {
		r.Notes = append(r.Notes, "other nodes have replicas of "+offsetsTopic+" too; if this one was out of sync, add their log directories to get the later commits")
	}
}

// whereIs tells of a group of which no record was found.
func (c *cluster) whereIs(group string) string {
	n, assumed := len(c.assigned()), ""
	if n == 0 {
		n, assumed = usualPartitions, fmt.Sprintf(" (if that topic has the usual %d partitions)", usualPartitions)
	}
	number, verdict := partitionOf(group, n), "which is not among the paths"
	if len(c.logs[number]) > 0 {
		verdict = "which has no record of it"
	}
	return fmt.Sprintf("group %q belongs in %s-%d%s, %s", group, offsetsTopic, number, assumed, verdict)
}

// partitionOf is where Kafka keeps a group: by the size of its name's hash in Java.
func partitionOf(group string, partitions int) int32 {
	var hash int32
	for _, unit := range utf16.Encode([]rune(group)) {
		hash = 31*hash + int32(unit)
	}
	if hash == math.MinInt32 {
		return 0
	}
	return max(hash, -hash) % int32(partitions)
}
