// Package evidence gathers what the files beside a log claim of it. Each kind
// of file is read here and nowhere else. A failure to read is an error; a file
// that is absent, empty or malformed is an answer.
package evidence

import (
	"errors"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/index"
)

// Witness is one small file and its claims.
type Witness[T any] struct {
	Path   string
	Absent bool
	Empty  bool
	// Fault is why a broker would refuse the file. Claims then has what still parses.
	Fault  error
	Claims T
}

// Sound reports whether the file is there and parses.
func (w Witness[T]) Sound() bool { return !w.Absent && w.Fault == nil }

func hear[T any](t source.Tree, path string, parse func([]byte) (T, error)) (Witness[T], error) {
	data, err := source.ReadFile(t, path)
	w := Witness[T]{Path: path, Absent: source.Missing(err), Empty: err == nil && len(data) == 0}
	if w.Absent {
		return w, nil
	} else if err == nil {
		w.Claims, w.Fault = parse(data)
	}
	return w, err
}

// Epochs reads a partition's leader-epoch checkpoint.
func Epochs(t source.Tree, dir string) (Witness[[]checkpoint.Epoch], error) {
	return hear(t, filepath.Join(dir, checkpoint.EpochFile), checkpoint.ParseEpochs)
}

// TopicID reads a partition's partition.metadata. A malformed one claims nothing.
func TopicID(t source.Tree, dir string) (Witness[string], error) {
	w, err := hear(t, filepath.Join(dir, checkpoint.TopicIDFile), checkpoint.ParseTopicID)
	if w.Fault != nil {
		w.Claims = ""
	}
	return w, err
}

// Ledger reads what has been decided about a partition's offsets.
func Ledger(t source.Tree, dir string) (Witness[[]checkpoint.Decision], error) {
	return hear(t, layout.StatePath(dir, checkpoint.LedgerFile), checkpoint.ParseLedger)
}

// ErrRagged is the fault of an index that ends inside an entry.
var ErrRagged = errors.New("it is cut in the middle of an entry")

// Aborts reads a transaction index.
func Aborts(t source.Tree, path string) (Witness[index.Aborts], error) {
	return hear(t, path, func(data []byte) (index.Aborts, error) {
		if len(data)%index.AbortEntrySize != 0 {
			return index.Aborts{Data: data}, ErrRagged
		}
		return index.Aborts{Data: data}, nil
	})
}

// Snapshot is the state of the producers at an offset.
type Snapshot struct {
	Witness[[]checkpoint.Producer]
	Offset int64
}

// SnapshotAt reads one of a directory's producer snapshots.
func SnapshotAt(l *layout.Listing, offset int64) (Snapshot, error) {
	w, err := hear(l.Source, layout.Path(l.Dir, offset, layout.Snapshot), checkpoint.ParseSnapshot)
	return Snapshot{w, offset}, err
}

// NewestSnapshot reads the newest sound snapshot at or below offset. If there is
// none, its offset is −1.
func NewestSnapshot(l *layout.Listing, offset int64) (Snapshot, error) {
	for _, at := range slices.Backward(l.Snapshots) {
		if at <= offset {
			if s, err := SnapshotAt(l, at); s.Sound() || err != nil {
				return s, err
			}
		}
	}
	return Snapshot{Offset: -1}, nil
}
