package layout

import (
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
)

// Kind is what a file holds.
type Kind int

// The kinds.
const (
	BatchFile Kind = iota // a log or a KRaft snapshot, and any name that says nothing else
	OffsetIndexFile
	TimeIndexFile
	TxnIndexFile
	SnapshotFile
	EpochFile
	OffsetCheckpointFile
	TopicIDFile
	PlainFile // Kafka's, but with no entries to speak of
)

// KindOf goes by a file's name.
func KindOf(name string) Kind {
	for _, suffix := range []string{Deleted, Cleaned, Swap} {
		name = strings.TrimSuffix(name, suffix)
	}
	switch {
	case name == checkpoint.EpochFile:
		return EpochFile
	case name == checkpoint.TopicIDFile:
		return TopicIDFile
	case slices.Contains(checkpoint.OffsetFiles, name):
		return OffsetCheckpointFile
	case name == MetaProperties || name == Marker || name == QuorumState:
		return PlainFile
	}
	return map[string]Kind{Index: OffsetIndexFile, TimeIndex: TimeIndexFile, TxnIndex: TxnIndexFile, Snapshot: SnapshotFile}[filepath.Ext(name)]
}
