package dump

import (
	"bufio"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/fatih/color"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
)

// entries is the content of a file beside the logs.
type entries struct {
	columns []string
	count   int
	// row gives the numbers of entry i, after its text if the first column is one.
	row    func(i int) (text string, numbers []int64)
	broken error
}

func (r *run) printEntries(path string, kind layout.Kind) error {
	if r.Format == Value || r.Format == Raw || r.Batches || r.Follow || r.filter != nil || r.ProducerID != nil || r.FromTime != nil || r.ToTime != nil {
		return fmt.Errorf("%s: holds entries and no records; it takes a table or JSON, offsets, -n and --tail", path)
	}
	list, err := readEntries(path, kind)
	if err != nil {
		return err
	}
	var rows []int
	for i := range list.count {
		if r.inRange(list, i) {
			rows = append(rows, i)
		}
	}
	if r.Tail != nil {
		rows = rows[len(rows)-int(min(*r.Tail, int64(len(rows)))):]
	}
	if r.Limit != nil {
		rows = rows[:min(*r.Limit-r.Rows, int64(len(rows)))]
	}
	w := bufio.NewWriter(r.w) // it keeps its first error for Flush
	if r.Format == Table {
		heading := ""
		for _, name := range list.columns {
			heading += fmt.Sprintf("%*s  ", columnWidth(name), strings.ToUpper(strings.ReplaceAll(name, "_", " ")))
		}
		_, _ = w.WriteString(r.paint(strings.TrimRight(heading, " "), color.Bold) + "\n")
	}
	for _, i := range rows {
		_, _ = w.Write(r.appendEntry(w.AvailableBuffer(), list, i))
	}
	if r.Rows, r.heading = r.Rows+int64(len(rows)), false; list.broken != nil {
		info, _ := vfs.Host.Stat(path) // it has just been read
		defer r.note(&batch.CorruptionError{Path: path, Length: info.Size, Cause: list.broken})
	}
	if err := w.Flush(); err != nil {
		return &writeError{err}
	}
	return nil
}

func (r *run) inRange(list *entries, i int) bool {
	_, numbers := list.row(i)
	for at, name := range list.columns[len(list.columns)-len(numbers):] {
		if name == "offset" || name == "last_offset" || name == "start_offset" {
			return (r.From == nil || numbers[at] >= *r.From) && (r.To == nil || numbers[at] < *r.To)
		}
	}
	return true
}

func columnWidth(name string) int {
	if strings.HasPrefix(name, "topic") {
		return -labelWidth
	} else if name == "timestamp" {
		return timeWidth + len(" 1767225600000")
	}
	return max(len(name), 10)
}

func (r *run) appendEntry(dst []byte, list *entries, i int) []byte {
	text, numbers := list.row(i)
	for at, name := range list.columns {
		cell := text // a topic's name or id, which need no escaping
		if n := at - (len(list.columns) - len(numbers)); n >= 0 {
			if cell = strconv.FormatInt(numbers[n], 10); name == "timestamp" && r.Format == Table && numbers[n] >= 0 {
				cell = time.UnixMilli(numbers[n]).In(r.Location).Format(timeLayout+".000 ") + cell
			}
		} else if r.Format == JSON {
			cell = `"` + text + `"`
		}
		if r.Format == JSON {
			dst = fmt.Appendf(dst, `%c"%s":%s`, "{,"[min(at, 1)], name, cell)
		} else {
			dst = fmt.Appendf(dst, "%s%*s", spaces[:2*min(at, 1)], columnWidth(name), cell)
		}
	}
	if r.Format == JSON {
		dst = append(dst, '}')
	}
	return append(dst, '\n')
}

var errRagged = errors.New("it is cut in the middle of an entry")

func readEntries(path string, kind layout.Kind) (*entries, error) {
	if kind == layout.OffsetIndexFile || kind == layout.TimeIndexFile {
		return readIndex(path, kind)
	}
	data, err := source.ReadFile(vfs.Host, path)
	if err != nil {
		return nil, err
	}
	switch kind {
	case layout.TxnIndexFile:
		aborts := index.Aborts{Data: data}
		if len(data)%index.AbortEntrySize != 0 {
			err = errRagged
		}
		return &entries{[]string{"producer_id", "first_offset", "last_offset", "last_stable_offset"}, aborts.Len(), func(i int) (string, []int64) {
			a := aborts.At(i)
			return "", []int64{a.ProducerID, a.FirstOffset, a.LastOffset, a.LastStableOffset}
		}, err}, nil
	case layout.SnapshotFile:
		producers, err := checkpoint.ParseSnapshot(data)
		columns := []string{"producer_id", "producer_epoch", "last_sequence", "last_offset", "offset_delta", "timestamp", "coordinator_epoch", "transaction_first_offset"}
		return &entries{columns, len(producers), func(i int) (string, []int64) {
			p := producers[i]
			return "", []int64{p.ID, int64(p.Epoch), int64(p.LastSequence), p.LastOffset, int64(p.OffsetDelta), p.Timestamp, int64(p.CoordinatorEpoch), p.TransactionStart}
		}, err}, nil
	case layout.EpochFile:
		epochs, err := checkpoint.ParseEpochs(data)
		return &entries{[]string{"epoch", "start_offset"}, len(epochs), func(i int) (string, []int64) {
			return "", []int64{int64(epochs[i].Epoch), epochs[i].StartOffset}
		}, err}, nil
	case layout.OffsetCheckpointFile:
		lines, err := checkpoint.ParseOffsets(data)
		return &entries{[]string{"topic", "partition", "offset"}, len(lines), func(i int) (string, []int64) {
			return lines[i].Topic, []int64{int64(lines[i].Number), lines[i].Offset}
		}, err}, nil
	case layout.TopicIDFile:
		id, err := checkpoint.ParseTopicID(data)
		list := &entries{[]string{"topic_id"}, 1, func(int) (string, []int64) { return id, nil }, err}
		if err != nil {
			list.count = 0
		}
		return list, nil
	}
	return nil, fmt.Errorf("%s: is plain text, with no records or entries; cat shows it", path)
}

func readIndex(path string, kind layout.Kind) (*entries, error) {
	base, _, _ := layout.Parse(filepath.Base(path)) // without one, offsets are relative
	size := index.OffsetEntrySize
	if kind == layout.TimeIndexFile {
		size = index.TimeEntrySize
	}
	table, closer, err := evidence.OpenTable(vfs.Host, path, size)
	if closer != nil {
		defer closer.Close()
	}
	data, loadErr := table.Load()
	list := &entries{columns: []string{"offset", "position"}, count: len(data) / size, row: func(i int) (string, []int64) {
		e := index.Offsets{Base: base, Data: data}.At(i)
		return "", []int64{e.Offset, e.Position}
	}}
	if kind == layout.TimeIndexFile {
		list.columns, list.row = []string{"timestamp", "offset"}, func(i int) (string, []int64) {
			e := index.Times{Base: base, Data: data}.At(i)
			return "", []int64{e.Timestamp, e.Offset}
		}
	}
	if table.Ragged {
		list.broken = errRagged
	}
	return list, errors.Join(err, loadErr)
}
