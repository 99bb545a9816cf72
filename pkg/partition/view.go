package partition

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment"
	"logtool/pkg/segment/evidence"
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

	place     layout.Partition
	origin    *origin
	firstSeen *atomic.Int64 // the log start at the first call of Records; −1 before it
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
	from, err := newOrigin(target)
	if err != nil {
		return nil, false, err
	}
	compacted := sync.OnceValues(from.compacted)
	for _, p := range target.Partitions {
		if p.File != "" && layout.KindOf(p.File) != layout.BatchFile {
			return nil, false, fmt.Errorf("%s: holds no records; name a .log file or its directory", path)
		}
		v := &View{Path: source.Spell(filepath.Join(p.Dir, p.File)), Topic: p.Topic, Partition: p.Number, place: p, origin: from, firstSeen: new(atomic.Int64), compacted: compacted}
		v.firstSeen.Store(-1)
		views = append(views, v)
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

// list looks at the directory anew. With anchored, the paths in the result stay
// right whatever becomes of the working directory.
func (v *View) list(anchored bool) (*logview.Log, error) { return v.listBy(logview.Open, anchored) }

func (v *View) listBy(open func(layout.Partition, *evidence.LogDir) (*logview.Log, error), anchored bool) (*logview.Log, error) {
	if v == nil || v.origin == nil {
		return nil, errors.New("a View comes from OpenView or OpenViews")
	}
	place, err := v.origin.find(v.place, anchored)
	if err != nil {
		return nil, err
	}
	logDir, err := v.origin.logDirFiles()
	if err != nil {
		return nil, err
	}
	log, err := open(place, logDir)
	if err == nil {
		log.MaxBytes = v.MaxBatchBytes
	}
	return log, err
}

func (v *View) open(ctx context.Context) (*logview.Log, error) {
	log, err := v.list(false)
	if err == nil {
		_, err = log.Place(ctx)
	}
	return log, err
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

// opening is how a lookup opens the log.
type opening int

const (
	listed  opening = iota
	placed          // with misnamed segments where they belong
	byTimes         // ready to go by the time indexes
)

func (v *View) locate(ctx context.Context, way opening, find func(*logview.Log) (logview.Answer, error)) (Location, error) {
	open := logview.Open
	if way == byTimes {
		open = logview.OpenForTime
	}
	log, err := v.listBy(open, false)
	if err == nil && way == placed {
		_, err = log.Place(ctx)
	}
	if err != nil {
		return Location{}, err
	}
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
	return v.locate(ctx, placed, func(l *logview.Log) (logview.Answer, error) { return l.Beginning(ctx) })
}

// End finds the log end: the next offset to be assigned.
func (v *View) End(ctx context.Context) (Location, error) {
	return v.locate(ctx, placed, func(l *logview.Log) (logview.Answer, error) { return l.End(ctx) })
}

// OffsetForTimestamp finds the first record, at or after the log start, whose
// timestamp is at or after ts. With scan it does not go by the indexes.
func (v *View) OffsetForTimestamp(ctx context.Context, ts int64, scan bool) (Location, error) {
	way := byTimes
	if scan {
		way = listed
	}
	return v.locate(ctx, way, func(l *logview.Log) (logview.Answer, error) { return l.AtOrAfter(ctx, ts, scan) })
}

// OffsetOfMaxTimestamp finds the earliest record with the largest timestamp.
// With scan it does not go by the indexes.
func (v *View) OffsetOfMaxTimestamp(ctx context.Context, scan bool) (Location, error) {
	return v.locate(ctx, placed, func(l *logview.Log) (logview.Answer, error) { return l.Largest(ctx, scan) })
}
