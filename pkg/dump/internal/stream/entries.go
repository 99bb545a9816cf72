package stream

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
)

// Entries is what is selected of a file beside the logs.
type Entries struct {
	Columns  []string
	Selected []int
	// At gives the numbers of entry i, after its text if the first column is one.
	At     func(i int) (text string, numbers []int64)
	Damage error

	count int
}

// EntriesOf selects at most room entries of a file, by offsets and Tail.
func EntriesOf(q Query, t source.Tree, path string, room int64) (*Entries, error) {
	info, err := t.Stat(path)
	if err != nil {
		return nil, err
	}
	e, err := readEntries(t, path)
	if err != nil {
		return nil, err
	}
	if e.Damage != nil {
		e.Damage = &batch.CorruptionError{Path: path, Length: info.Size, Cause: e.Damage}
	}
	column := slices.IndexFunc(e.Columns, func(name string) bool { return name == "offset" || name == "last_offset" || name == "start_offset" })
	for i := range e.count {
		_, numbers := e.At(i)
		if at := column - len(e.Columns) + len(numbers); column < 0 || (q.From == nil || numbers[at] >= *q.From) && (q.To == nil || numbers[at] < *q.To) {
			e.Selected = append(e.Selected, i)
		}
	}
	n := int64(len(e.Selected))
	tail := min(*cmp.Or(q.Tail, &n), n)
	e.Selected = e.Selected[n-tail:][:min(tail, room)]
	return e, nil
}

func readEntries(t source.Tree, path string) (*Entries, error) {
	base, _, _ := layout.Parse(filepath.Base(path)) // without one, offsets are relative
	switch layout.KindOf(filepath.Base(path)) {
	case layout.OffsetIndexFile:
		data, fault, err := readIndex(t, path, index.OffsetEntrySize)
		return &Entries{Columns: []string{"offset", "position"}, count: len(data) / index.OffsetEntrySize, Damage: fault, At: func(i int) (string, []int64) {
			e := index.Offsets{Base: base, Data: data}.At(i)
			return "", []int64{e.Offset, e.Position}
		}}, err
	case layout.TimeIndexFile:
		data, fault, err := readIndex(t, path, index.TimeEntrySize)
		return &Entries{Columns: []string{"timestamp", "offset"}, count: len(data) / index.TimeEntrySize, Damage: fault, At: func(i int) (string, []int64) {
			e := index.Times{Base: base, Data: data}.At(i)
			return "", []int64{e.Timestamp, e.Offset}
		}}, err
	case layout.TxnIndexFile:
		w, err := evidence.Aborts(t, path)
		columns := []string{"producer_id", "first_offset", "last_offset", "last_stable_offset"}
		return &Entries{Columns: columns, count: w.Claims.Len(), Damage: w.Fault, At: func(i int) (string, []int64) {
			a := w.Claims.At(i)
			return "", []int64{a.ProducerID, a.FirstOffset, a.LastOffset, a.LastStableOffset}
		}}, err
	case layout.SnapshotFile:
		w, err := evidence.ProducersIn(t, path)
		columns := []string{"producer_id", "producer_epoch", "last_sequence", "last_offset", "offset_delta", "timestamp", "coordinator_epoch", "transaction_first_offset"}
		return &Entries{Columns: columns, count: len(w.Claims), Damage: w.Fault, At: func(i int) (string, []int64) {
			p := w.Claims[i]
			return "", []int64{p.ID, int64(p.Epoch), int64(p.LastSequence), p.LastOffset, int64(p.OffsetDelta), p.Timestamp, int64(p.CoordinatorEpoch), p.TransactionStart}
		}}, err
	case layout.EpochFile:
		w, err := evidence.EpochsIn(t, path)
		return &Entries{Columns: []string{"epoch", "start_offset"}, count: len(w.Claims), Damage: w.Fault, At: func(i int) (string, []int64) {
			return "", []int64{int64(w.Claims[i].Epoch), w.Claims[i].StartOffset}
		}}, err
	case layout.OffsetCheckpointFile:
		w, err := evidence.OffsetsIn(t, path)
		return &Entries{Columns: []string{"topic", "partition", "offset"}, count: len(w.Claims), Damage: w.Fault, At: func(i int) (string, []int64) {
			return w.Claims[i].Topic, []int64{int64(w.Claims[i].Number), w.Claims[i].Offset}
		}}, err
	case layout.TopicIDFile:
		w, err := evidence.TopicIDIn(t, path)
		e := &Entries{Columns: []string{"topic_id"}, Damage: w.Fault, At: func(int) (string, []int64) { return w.Claims, nil }}
		if w.Sound() {
			e.count = 1
		}
		return e, err
	}
	return nil, fmt.Errorf("%s: is plain text, with no records or entries; cat shows it", path)
}

func readIndex(t source.Tree, path string, entrySize int) (data []byte, fault, err error) {
	table, closer, err := evidence.OpenTable(t, path, entrySize)
	if closer != nil {
		defer closer.Close()
	}
	if table.Ragged {
		fault = evidence.ErrRagged
	}
	data, loadErr := table.Load()
	return data, fault, errors.Join(err, loadErr)
}
