// Package check turns a partition or a log directory into typed findings. It
// only reads, and decides nothing about repairs.
package check

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/segment/evidence"
)

// Env is what all checks of one call share.
type Env struct {
	Ctx           context.Context
	Inventory     layout.Inventory
	Meter         *Meter
	Workers       int   // goroutines for one large segment
	MaxBatchBytes int64 // the limit on decoding
	// The cluster's metadata log, if it was named.
	MetadataSource source.Tree
	MetadataDir    string
	Held           bool  // the locks are ours, so nobody else is live
	Interval       int64 // between entries, if indexes are to be rebuilt
	RebuildAll     bool
	Identity       Identity

	indexesHeld  atomic.Int64 // bytes of rebuilt indexes that wait in memory
	metadata     once[*kraft.Image]
	deletedNames once[map[string]string] // an id for each
	binned       once[map[string][]bin]
	futures      once[map[checkpoint.Partition]string] // the first of each
	disks        once[node]
	nodeIDs      once[map[*disk]int32]
	mu           sync.Mutex
	topicIDs     map[string]*once[map[string]int]
}

type once[T any] struct {
	sync.Once
	value T
	err   error
}

func (o *once[T]) get(read func() (T, error)) (T, error) {
	o.Do(func() { o.value, o.err = read() })
	return o.value, o.err
}

// Metadata reads the metadata log that was named, or the first in the log
// directories. It is nil if there is none, or none that is whole.
func (e *Env) Metadata() (*kraft.Image, error) { return e.metadata.get(e.findMetadata) }

func (e *Env) findMetadata() (*kraft.Image, error) {
	name := layout.MetadataLog
	if dir := e.MetadataDir; dir != "" {
		if inside, _ := source.Exists(e.MetadataSource, filepath.Join(dir, name)); inside { // ReadImage reports any failure
			dir = filepath.Join(dir, name)
		}
		image, err := kraft.ReadImage(e.Ctx, e.MetadataSource, dir)
		if err == nil && (image == nil || len(image.Topics) == 0) {
			err = fmt.Errorf("%s: is not a whole metadata log: it is damaged, or names no topic", dir)
		}
		return image, err
	}
	for _, d := range e.Inventory {
		if dir := filepath.Join(d.Path, name); d.Path != "" {
			if found, err := source.Exists(d.Source, dir); err != nil {
				return nil, err
			} else if found {
				return kraft.ReadImage(e.Ctx, d.Source, dir)
			}
		}
	}
	return nil, nil
}

// siblingIDs counts the ids among a topic's partitions in all the log directories.
func (e *Env) siblingIDs(topic string) (map[string]int, error) {
	e.mu.Lock()
	if e.topicIDs == nil {
		e.topicIDs = map[string]*once[map[string]int]{}
	}
	if e.topicIDs[topic] == nil {
		e.topicIDs[topic] = new(once[map[string]int])
	}
	count := e.topicIDs[topic]
	e.mu.Unlock()
	return count.get(func() (map[string]int, error) {
		ids := map[string]int{}
		for _, d := range e.Inventory {
			all, err := d.All()
			if err != nil {
				return nil, err
			}
			for _, other := range all.Of(topic) {
				if id, _ := evidence.TopicID(other.Source, other.Dir); id.Claims != "" { // its own check reports a failure
					ids[id.Claims]++
				}
			}
		}
		return ids, nil
	})
}
