package layout

import (
	"path/filepath"
	"slices"
	"strconv"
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
	case name == MetaProperties || name == Marker || name == QuorumState || name == checkpoint.ReadOffsetFile:
		return PlainFile
	}
	return map[string]Kind{Index: OffsetIndexFile, TimeIndex: TimeIndexFile, TxnIndex: TxnIndexFile, Snapshot: SnapshotFile}[filepath.Ext(name)]
}

// Verdict is what a broker makes of a file's name in a partition.
type Verdict int

// The verdicts.
const (
	Acceptable Verdict = iota // as it writes them, or one that it ignores
	Misspelt                  // it finds an offset, and then uses the name that it would have written
	Unparsable                // it will not start
)

var parsedSuffixes = []string{Log, Index, TimeIndex, TxnIndex, Snapshot}

// LooseOffset reads a name as a broker does: all before the first dot is the offset.
func LooseOffset(name string) (int64, bool) {
	number, _, _ := strings.Cut(name, ".")
	offset, err := strconv.ParseInt(number, 10, 64)
	return offset, err == nil
}

// Judge gives the verdict on a name in a partition, which may be the metadata log.
func Judge(name string, metadataLog bool) Verdict {
	if stem := strings.TrimSuffix(strings.TrimSuffix(name, Deleted), ".part"); metadataLog && strings.HasSuffix(stem, KRaftSnapshot) {
		const epochEnd = digits + 11
		if len(name) >= epochEnd {
			_, offsetErr := strconv.ParseInt(name[:digits], 10, 64)
			if _, err := strconv.ParseInt(name[digits+1:epochEnd], 10, 32); err == nil && offsetErr == nil {
				return Acceptable
			}
		}
		return Unparsable
	}
	ext := filepath.Ext(name)
	passing := ext == Cleaned || ext == Swap
	if !passing && !slices.Contains(parsedSuffixes, ext) {
		return Acceptable
	} else if _, ok := LooseOffset(name); !ok {
		return Unparsable
	} else if _, suffix, ok := Parse(name); ok && (passing && suffix[0] == '.' || suffix == ext) {
		return Acceptable
	}
	return Misspelt
}
