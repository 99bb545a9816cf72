// Package layout takes the inventory: what lies in Kafka's directories by its
// name, what a path stands for, and who holds it.
package layout

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"logtool/pkg/internal/source"
)

// Suffixes of the files that are named by an offset.
const (
	Log           = ".log"
	Index         = ".index"
	TimeIndex     = ".timeindex"
	TxnIndex      = ".txnindex"
	Snapshot      = ".snapshot"
	KRaftSnapshot = ".checkpoint"
)

// Suffixes that a broker adds to those while it deletes or compacts.
const (
	Deleted = ".deleted"
	Cleaned = ".cleaned"
	Swap    = ".swap"
)

// Other names.
const (
	Marker         = ".kafka_cleanshutdown"
	LockFile       = ".lock"
	MetaProperties = "meta.properties"
	QuorumState    = "quorum-state"
	MetadataTopic  = "__cluster_metadata"
	MetadataLog    = MetadataTopic + "-0"
	Bootstrap      = "bootstrap.checkpoint"
	StateDir       = ".logtool" // a broker ignores directories inside a partition
	PendingDir     = "pending"  // in StateDir: a repair in progress
	JournalFile    = "journal"  // in PendingDir; its presence commits the repair
	SyncedFile     = "synced"   // in StateDir: how far an open writer has synced
)

// StatePath is the path of a file in a partition's StateDir.
func StatePath(dir, name string) string { return filepath.Join(dir, StateDir, name) }

// Indexes lists a segment's indexes in the order in which to write them. The
// offset index goes last: without one, a broker rebuilds all three.
var Indexes = []string{TxnIndex, TimeIndex, Index}

const (
	zeros  = "00000000000000000000"
	digits = len(zeros)
)

// Name is the name of the file with that offset and suffix.
func Name(offset int64, suffix string) string {
	number := strconv.AppendInt(make([]byte, 0, digits), offset, 10)
	return zeros[len(number):] + string(number) + suffix
}

// Path is Name in dir.
func Path(dir string, offset int64, suffix string) string {
	return filepath.Join(dir, Name(offset, suffix))
}

// Parse splits a name into its 20-digit offset and the rest.
func Parse(name string) (offset int64, suffix string, ok bool) {
	if len(name) <= digits {
		return 0, "", false
	}
	n, err := strconv.ParseUint(strings.TrimPrefix(name[:digits], zeros[:digits/2]), 10, 63) // half the work, for most names
	return int64(n), name[digits:], err == nil
}

// IsKRaftSnapshot reports whether name has the form OFFSET-EPOCH.checkpoint.
func IsKRaftSnapshot(name string) bool {
	_, suffix, ok := Parse(name)
	return ok && suffix[0] == '-' && strings.HasSuffix(suffix, KRaftSnapshot)
}

// Listing is a partition directory at one moment.
type Listing struct {
	Source    source.Tree
	Dir       string
	Entries   []source.Entry // by name
	Segments  []int64        // base offsets, rising
	Snapshots []int64        // of producer snapshots, rising
}

// List reads a partition directory. It refuses one in which something other
// than a regular file has the name of a segment's.
func List(t source.Tree, dir string) (*Listing, error) {
	entries, err := t.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	return ListingOf(t, dir, entries)
}

// ListingOf is List for a caller that has read the directory.
func ListingOf(t source.Tree, dir string, entries []source.Entry) (*Listing, error) {
	l := &Listing{Source: t, Dir: dir, Entries: entries}
	for _, e := range entries {
		offset, suffix, ok := Parse(e.Name)
		if !ok || suffix != Log && suffix != Snapshot && suffix != Log+Swap && !slices.Contains(Indexes, suffix) {
			continue
		}
		if !e.Type.IsRegular() {
			return nil, source.NotRegular(filepath.Join(dir, e.Name), e.Type)
		}
		switch suffix {
		case Log:
			l.Segments = append(l.Segments, offset)
		case Snapshot:
			l.Snapshots = append(l.Snapshots, offset)
		}
	}
	return l, nil
}

// Has reports whether the directory holds that name.
func (l *Listing) Has(name string) bool {
	_, ok := slices.BinarySearchFunc(l.Entries, name, func(e source.Entry, name string) int { return strings.Compare(e.Name, name) })
	return ok
}

// HasSuffix reports whether any file's name ends in one of the suffixes.
func (l *Listing) HasSuffix(suffixes ...string) bool {
	for _, suffix := range suffixes {
		for _, e := range l.Entries {
			if strings.HasSuffix(e.Name, suffix) && e.Type&fs.ModeDir == 0 {
				return true
			}
		}
	}
	return false
}

// RefuseSwap fails if a compaction is unfinished: the segments are then not yet
// the log that a broker will make of them.
func (l *Listing) RefuseSwap() error {
	if l.HasSuffix(Log + Swap) {
		return fmt.Errorf("%s: a broker stopped while it swapped a segment; run logtool recover first", l.Dir)
	}
	return nil
}
