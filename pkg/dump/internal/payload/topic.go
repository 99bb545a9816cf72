package payload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/partition/logview"
)

// maxKeptBytes bounds the schemas that are read in advance.
const maxKeptBytes = 128 << 20

// history is every schema that a registry has stored, deleted or not: the records
// that were written with one outlive it.
type history struct {
	ids      map[uint32]*schema
	versions map[version][]*schema // oldest first; a version is given again after a hard delete
	count    int
	bytes    int
	note     func(error)
}

type version struct {
	subject string
	number  int
}

func newHistory(note func(error)) *history {
	return &history{ids: map[uint32]*schema{}, versions: map[version][]*schema{}, note: note}
}

// OfTopic reads the partition in which a registry keeps its schemas. note is told of damage.
func OfTopic(ctx context.Context, log *logview.Log, note func(error)) (*Catalog, error) {
	s, err := stream.OfLog(ctx, stream.Query{Unit: stream.DataRecords, From: new(int64), MaxBatchBytes: log.MaxBytes}, log, note)
	if err != nil {
		return nil, err
	}
	r := &topicReader{newHistory(note), s.Selector(math.MaxInt64)}
	if err := s.Send(r); err != nil {
		return nil, err
	} else if len(r.ids) == 0 {
		return nil, fmt.Errorf("%s: holds no schemas; a registry keeps them in the topic _schemas", log.Dir)
	}
	return newCatalog(r.history), nil
}

type topicReader struct {
	*history
	selector *stream.Selector
}

func (r *topicReader) Take(b *stream.Batch) (more bool, err error) {
	selectErr := r.selector.Select(b, func(row *stream.Row) bool {
		var key struct{ Keytype string }
		if json.Unmarshal(row.Record.Key, &key) != nil || key.Keytype != "SCHEMA" || row.Record.Value == nil {
			return true // settings, and deletions of every kind
		}
		if s := new(schema); json.Unmarshal(row.Record.Value, s) != nil || s.ID == 0 {
			r.note(fmt.Errorf("%s: offset %d is no schema, and is passed over", b.Path, row.Record.Offset))
		} else if err = r.add(s); err != nil {
			err = fmt.Errorf("%s: %w", b.Path, err)
		}
		return err == nil
	}, func() bool { return false })
	for _, remark := range r.selector.Remarks {
		r.note(remark)
	}
	r.selector.Remarks = nil
	return true, errors.Join(err, selectErr)
}

func (*topicReader) Flush() error { return nil }

// contextOf is the prefix, as in ":.name:subject", of a subject outside the default context.
func contextOf(subject string) string {
	if rest, qualified := strings.CutPrefix(subject, ":."); qualified {
		return subject[:len(":.")+strings.IndexByte(rest, ':')+1]
	}
	return ""
}

// add lets the later of two schemas keep an id, as a registry does. Each context
// counts its own ids, and a payload names no context, so the default one comes first.
func (h *history) add(s *schema) error {
	const overhead = 256
	h.count++
	s.order = h.count
	old, v := h.ids[s.ID], version{s.Subject, s.Version}
	if old == nil || contextOf(s.Subject) == "" || contextOf(old.Subject) != "" {
		h.ids[s.ID] = s
	}
	if h.bytes += overhead + len(s.Subject) + overhead*len(s.References); old != nil && old.Text == s.Text {
		s.Text = old.Text // one copy
	} else if h.bytes += len(s.Text); old != nil {
		h.note(fmt.Errorf("the schema id %d was given twice, to %.200s and %.200s; version %d of %.200s is used", s.ID, old.Subject, s.Subject, h.ids[s.ID].Version, h.ids[s.ID].Subject))
	}
	if h.versions[v] = append(h.versions[v], s); h.bytes > maxKeptBytes {
		return fmt.Errorf("the schemas are larger than the limit of %d MiB", maxKeptBytes>>20)
	}
	return nil
}

func (h *history) byID(id uint32) (*schema, error) { return h.ids[id], nil }

// byReference gives the version as it was when from was stored, or else as it came next.
func (h *history) byReference(from *schema, to reference) (*schema, error) {
	all := h.versions[version{contextOf(from.Subject) + to.Subject, to.Version}]
	if all == nil {
		if all = h.versions[version{to.Subject, to.Version}]; all == nil {
			return nil, nil
		}
	}
	after, _ := slices.BinarySearchFunc(all, from.order, func(s *schema, order int) int { return s.order - order })
	return all[max(after-1, 0)], nil
}

func (*history) beside(string) (string, bool) { return "", false }
