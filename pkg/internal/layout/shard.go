package layout

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"regexp"
	"sync"

	"logtool/pkg/internal/checkpoint"
)

// A folder of tiered storage is TOPIC-N-TOPICID, or TOPIC-TOPICID/N.
var uploadsName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([^/]+)(?:-(\d+)-[\w-]{22}|-[\w-]{22}/(\d+))$`)
})

// Identity is the partition whose records lie here, be the directory set aside or one
// of tiered storage. If its name tells of none, that name is the topic and the number is −1.
func (p Partition) Identity() checkpoint.Partition {
	if p.Topic != "" {
		return p.Partition
	}
	dir := p.Source.Real(p.Dir)
	name := filepath.Base(dir)
	if match := uploadsName().FindStringSubmatch(filepath.ToSlash(dir)); match != nil && p.Uploaded() {
		name = match[1] + "-" + cmp.Or(match[2], match[3])
	}
	if id, _, named := parseDirectory(name); named {
		return id
	}
	return checkpoint.Partition{Topic: name, Number: -1}
}

// Shard is one worker's share of the partitions.
type Shard struct{ Index, Count int }

// Check refuses a share that is none.
func (s Shard) Check() error {
	if s.Index < 0 || s.Index >= s.Count {
		return fmt.Errorf("--shard %d/%d: in I/N, N is 1 or more, and I runs from 0 to N-1", s.Index, s.Count)
	}
	return nil
}

// Has goes by a partition's name alone, so workers agree whatever each of them
// lists, and replicas stay together. A topic's partitions are dealt in turn.
// Workers of different versions must agree too: the rule cannot change.
func (s Shard) Has(p Partition) bool {
	if s.Count == 1 {
		return true
	}
	id := p.Identity()
	return (uint64(crc32.ChecksumIEEE([]byte(id.Topic)))+uint64(max(id.Number, 0)))%uint64(s.Count) == uint64(s.Index)
}
