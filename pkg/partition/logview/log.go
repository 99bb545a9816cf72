// Package logview reads the segments of one partition as one log. It opens
// files read-only, creates nothing, and keeps working while a broker rolls,
// compacts and deletes them.
package logview

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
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
}

// Open lists a partition's segments.
func Open(p layout.Partition, logDir *evidence.LogDir) (*Log, error) {
	l := &Log{Partition: p}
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
	return l, nil
}

// Relist looks at the directory again.
func (l *Log) Relist() (err error) {
	if l.File != "" {
		l.Listing, l.Segments = &layout.Listing{Source: l.Source, Dir: l.Dir}, []segfile.Ref{segfile.RefOf(l.Source, filepath.Join(l.Dir, l.File))}
		l.Start = max(l.Segments[0].Base, 0)
		return nil
	}
	for wait := time.Millisecond; ; wait *= 2 {
		if l.Listing, err = layout.List(l.Source, l.Dir); err != nil {
			return err
		}
		// While a broker swaps a compacted segment in, no .log holds its offsets.
		if wait > time.Second || !l.Listing.HasSuffix(layout.Log+layout.Swap) || !l.Live() {
			break
		}
		time.Sleep(wait)
	}
	if l.Segments = segfile.Refs(l.Listing); len(l.Segments) > 0 {
		l.Start = max(l.Start, l.Segments[0].Base)
	}
	return nil
}

// Holding is the number of the segment in which offset belongs.
func (l *Log) Holding(offset int64) int {
	i, found := slices.BinarySearch(l.Listing.Segments, offset)
	if found {
		return i
	}
	return max(i-1, 0)
}

// OpenSegment opens segment i.
func (l *Log) OpenSegment(ctx context.Context, i int) (*segfile.File, error) {
	f, err := segfile.Open(ctx, l.Segments[i])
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
