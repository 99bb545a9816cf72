// Package logview reads the segments of one partition as one log. It opens
// files read-only, creates nothing, and keeps working while a broker rolls,
// compacts and deletes them.
package logview

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"time"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// Log is a partition, or one log file.
type Log struct {
	layout.Partition
	Listing  *layout.Listing
	Segments []segfile.Ref
	Start    int64 // the log start offset
	MaxBytes int64 // the limit on decoding; 0 for the default
	Warnings []error

	logDir *evidence.LogDir
	files  *evidence.Partition
	floor  int64 // the log start by the ledger
	live   bool  // when it was last looked at
	placed bool
	glance *glance // taken during the first listing, and dropped with it
}

// Open lists a partition's segments.
func Open(p layout.Partition, logDir *evidence.LogDir) (*Log, error) {
	return open(&Log{Partition: p, logDir: logDir})
}

func open(l *Log) (*Log, error) {
	p, logDir := l.Partition, l.logDir
	if err := l.Relist(); err != nil {
		return nil, err
	}
	if p.File != "" {
		return l, nil
	}
	if len(l.Segments) == 0 && l.Listing.HasSuffix(layout.Log) {
		return nil, fmt.Errorf("%s: none of its .log files is named as a Kafka segment is, by 20 digits; name the file itself to read it", p.Dir)
	}
	start, known := logDir.Line(checkpoint.LogStart, p.Partition)
	if l.Start = max(l.Start, start); !known && logDir.Checkpoints[checkpoint.LogStart].Fault != nil {
		starts := logDir.Checkpoints[checkpoint.LogStart]
		l.Warnings = append(l.Warnings, fmt.Errorf("%s: %w; deleted records may show", starts.Path, starts.Fault))
	}
	if p.LogDir != "" || !l.Listing.Has(layout.StateDir) {
		return l, nil
	}
	ledger, err := evidence.Ledger(p.Source, p.Dir)
	l.floor = NotedStart(ledger.Claims)
	l.Start = max(l.Start, l.floor)
	return l, err
}

// Deleted is the kind of the ledger's line for the offsets before the log start.
// It stands in for the checkpoint where there is no log directory.
const Deleted = "deleted"

// NotedStart is the log start that a ledger has; 0 if it has none.
func NotedStart(ledger []checkpoint.Decision) (start int64) {
	for _, r := range checkpoint.Decided(ledger, Deleted) {
		start = max(start, r.Last+1)
	}
	return start
}

// OpenPlaced is Open and Place.
func OpenPlaced(ctx context.Context, p layout.Partition, logDir *evidence.LogDir) (*Log, error) {
	l, err := Open(p, logDir)
	if err == nil {
		_, err = l.Place(ctx)
	}
	return l, err
}

// Relist looks at the directory again.
func (l *Log) Relist() (err error) {
	if l.File != "" {
		l.Listing, l.Segments = &layout.Listing{Source: l.Source, Dir: l.Dir}, []segfile.Ref{segfile.RefOf(l.Source, filepath.Join(l.Dir, l.File))}
		l.Start = max(l.Segments[0].Base, 0)
		return nil
	}
	for wait := time.Millisecond; ; wait *= 2 {
		if l.Listing, err = l.list(); err != nil {
			return err
		}
		// A swap of a compacted segment is soon over.
		if l.live = l.Live(); wait > time.Second || !l.live || !l.Listing.HasSuffix(layout.Log+layout.Swap) {
			break
		}
		time.Sleep(wait)
	}
	l.files = evidence.OfPartition(l.Partition.Partition, l.Listing, l.logDir)
	l.Segments = segfile.Refs(l.files)
	if err := l.takeSwaps(); source.Missing(err) && l.live {
		return l.Relist()
	} else if err != nil {
		return err
	}
	if len(l.Segments) > 0 {
		l.Start = max(l.Start, l.Segments[0].Base)
	}
	return nil
}

func (l *Log) list() (*layout.Listing, error) {
	if l.glance == nil || l.Listing != nil {
		l.glance = nil
		return layout.List(l.Source, l.Dir)
	}
	entries, err := source.ReadDirTelling(l.Source, l.Dir, l.glance.tell)
	if err != nil {
		return nil, err
	}
	return layout.ListingOf(l.Source, l.Dir, entries)
}

// Place puts misnamed segments where they belong, and reports whether it has just
// found any. That takes a look at each, so only what reads widely asks for it.
func (l *Log) Place(ctx context.Context) (moved bool, err error) {
	if l.placed || l.File != "" || len(l.Segments) == 0 || l.Live() {
		return false, nil
	}
	refs, err := segfile.Arrange(ctx, l.files, l.Segments)
	if err != nil {
		return false, err
	}
	if l.placed, moved = true, slices.ContainsFunc(refs, segfile.Ref.Misnamed); moved {
		start, _ := l.files.Line(checkpoint.LogStart)
		l.Segments, l.Start = refs, max(start, l.floor, refs[0].Base)
		l.Warnings = append(l.Warnings, fmt.Errorf("%s: a segment stands under a wrong name, and is read where it belongs; logtool recover renames it", l.Dir))
	}
	return moved, nil
}

// Holding is the number of the segment in which offset belongs.
func (l *Log) Holding(offset int64) int {
	return max(sort.Search(len(l.Segments), func(i int) bool { return l.Segments[i].Base > offset })-1, 0)
}

// HoleBefore finds what is lost before the first segment, or for want of any.
func (l *Log) HoleBefore() (*batch.CorruptionError, error) {
	first := int64(-1)
	if len(l.Segments) > 0 {
		first = l.Segments[0].Base
	}
	if l.File != "" || first == 0 || l.Live() {
		return nil, nil
	}
	hole, err := segfile.HoleBefore(l.files, first)
	if hole == nil {
		return nil, err
	}
	return &batch.CorruptionError{Path: l.Dir, Cause: hole}, err
}

// OpenSegment opens segment i.
func (l *Log) OpenSegment(ctx context.Context, i int) (f *segfile.File, err error) {
	if l.live && l.Segments[i].Ceiling > 0 {
		f, err = l.openSteady(ctx, i)
	} else {
		f, err = segfile.Open(ctx, l.Segments[i])
	}
	if err == nil {
		f.MaxBytes = l.MaxBytes
	}
	return f, err
}

// Retry runs read, and again on a new listing if a segment vanished under it.
func (l *Log) Retry(read func() error) error {
	for tries := 0; ; tries++ {
		if err := read(); !source.Missing(err) || tries == 20 || l.File != "" {
			return err
		}
		if err := l.Relist(); err != nil {
			return err
		}
	}
}

// refuseForeign fails if a damaged item is all of a file that is not Kafka's.
func (l *Log) refuseForeign(f *segfile.File, it *scan.Item) error {
	if it.Length < f.Size || it.Kind.Whole() {
		return nil
	}
	amongKafka := !f.Offsets.Missing || len(l.Segments) > 1 || segfile.HasSidecars(l.Listing) || strings.HasSuffix(f.Path, layout.KRaftSnapshot)
	why, err := segfile.Foreign(f.Log, f.Ref, it, amongKafka)
	if why != "" && len(l.Segments) == 1 {
		return fmt.Errorf("%s: is not a Kafka log that this version knows: %s", f.Path, why)
	}
	return err
}
