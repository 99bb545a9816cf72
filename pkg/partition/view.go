package partition

import (
	"context"
	"fmt"
	"iter"
	"path/filepath"
	"sync"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// View reads a partition directory, or one log file. It holds no file between
// calls, so it needs no closing, and each call sees the directory anew.
type View struct {
	// Path is the directory or file.
	Path string
	// Topic and Partition come from the directory's name; "" and 0 if that is
	// not TOPIC-N.
	Topic     string
	Partition int32
	// MaxBatchBytes is the limit on decoding; 0 means batch.DefaultMaxBytes.
	MaxBatchBytes int64

	place  layout.Partition
	logDir *evidence.LogDir
	// compacted lists the log directory's compacted topics, as far as it tells.
	compacted func() (map[string]bool, error)
}

// OpenViews returns a view of each partition that path holds. many reports
// whether path is a directory of partitions, such as a broker's log directory.
func OpenViews(path string) (views []*View, many bool, err error) {
	target, err := layout.Resolve(mount.Tree, path)
	if err != nil {
		return nil, false, err
	}
	logDir, err := evidence.OfLogDir(mount.Tree, target.LogDir, false)
	if err != nil {
		return nil, false, err
	}
	compacted := sync.OnceValues(func() (map[string]bool, error) { return kraft.Compacted(mount.Tree, target.LogDir, logDir) })
	for _, p := range target.Partitions {
		if p.File != "" && layout.KindOf(p.File) != layout.BatchFile {
			return nil, false, fmt.Errorf("%s: holds no records; name a .log file or its directory", path)
		}
		views = append(views, &View{Path: source.Spell(filepath.Join(p.Dir, p.File)), Topic: p.Topic, Partition: p.Number, place: p, logDir: logDir, compacted: compacted})
	}
	return views, target.Whole, nil
}

// OpenView returns a view of one partition directory or log file.
func OpenView(path string) (*View, error) {
	views, many, err := OpenViews(path)
	if err != nil {
		return nil, err
	}
	if many {
		return nil, fmt.Errorf("%s: holds partitions; name one of them", path)
	}
	return views[0], nil
}

func (v *View) open(ctx context.Context) (*logview.Log, error) {
	log, err := logview.OpenPlaced(ctx, v.place, v.logDir)
	if err == nil {
		log.MaxBytes = v.MaxBatchBytes
	}
	return log, err
}

// Records yields the records from offset from, or the log start, up to but not
// including to, without control records. Each is lent until the next. At damage
// it yields a *segment.CorruptionError and carries on; any other error ends it.
func (v *View) Records(ctx context.Context, from, to int64) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		log, err := v.open(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		if hole, err := log.HoleBefore(); err != nil {
			yield(nil, err)
			return
		} else if hole != nil && from < max(log.Start, 1) && !yield(nil, hole) {
			return
		}
		from := max(from, log.Start)
		c := log.Read(ctx, logview.Reading{From: from})
		defer c.Close()
		d := batch.Decoder{MaxBytes: v.MaxBatchBytes}
		for c.Offset() < to && c.Next() {
			it := c.Item()
			if it.Kind != scan.Intact {
				if !yield(nil, it.Corruption(c.Path())) {
					return
				}
				continue
			}
			data, err := c.Bytes()
			if err != nil {
				yield(nil, err)
				return
			}
			for _ = d.Reset(data); !it.Attributes.Has(batch.Control) && d.Next(); {
				if r := d.Record(); r.Offset >= from && r.Offset < to && !yield(r, nil) {
					return
				}
			}
			if err := segfile.DecodeError(c.Path(), it, d.Err()); err != nil && (!yield(nil, err) || !segfile.IsDamage(err)) {
				return
			}
		}
		if c.Err() != nil {
			yield(nil, c.Err())
		}
	}
}

// Location is the answer to a lookup.
type Location struct {
	Found     bool
	Offset    int64
	Timestamp int64  // −1 for the log's start and end
	Segment   string // the file's name
	Position  int64  // of the batch
	// Damage lists ranges that the lookup crossed, in which a better answer may be lost.
	Damage []*segment.CorruptionError
}

func (v *View) locate(ctx context.Context, placed bool, find func(*logview.Log) (logview.Answer, error)) (Location, error) {
	log, err := logview.Open(v.place, v.logDir)
	if err == nil && placed {
		_, err = log.Place(ctx)
	}
	if err != nil {
		return Location{}, err
	}
	log.MaxBytes = v.MaxBatchBytes
	a, err := find(log)
	at := Location{Found: a.Found, Offset: a.Offset, Timestamp: a.Timestamp, Position: a.Position, Damage: a.Damage}
	if a.Segment != "" {
		at.Segment = filepath.Base(a.Segment)
	}
	return at, err
}

// Start finds the log start: the first segment's base offset, or the log
// directory's checkpoint if that is greater.
func (v *View) Start(ctx context.Context) (Location, error) {
	return v.locate(ctx, true, func(l *logview.Log) (logview.Answer, error) { return l.Beginning(ctx) })
}

// End finds the log end: the next offset to be assigned.
func (v *View) End(ctx context.Context) (Location, error) {
	return v.locate(ctx, true, func(l *logview.Log) (logview.Answer, error) { return l.End(ctx) })
}

// OffsetForTimestamp finds the first record, at or after the log start, whose
// timestamp is at or after ts. With scan it does not go by the indexes.
func (v *View) OffsetForTimestamp(ctx context.Context, ts int64, scan bool) (Location, error) {
	return v.locate(ctx, false, func(l *logview.Log) (logview.Answer, error) { return l.AtOrAfter(ctx, ts, scan) })
}

// OffsetOfMaxTimestamp finds the earliest record with the largest timestamp.
// With scan it does not go by the indexes.
func (v *View) OffsetOfMaxTimestamp(ctx context.Context, scan bool) (Location, error) {
	return v.locate(ctx, true, func(l *logview.Log) (logview.Answer, error) { return l.Largest(ctx, scan) })
}
