package partition

import (
	"cmp"
	"context"

	"logtool/pkg/internal/source"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
)

// Summary describes a partition. A timestamp or epoch that is not known is −1.
type Summary struct {
	Path           string           `json:"path"`
	LogDir         string           `json:"log_dir,omitempty"` // that holds it, if any
	NodeID         *int32           `json:"node_id,omitempty"` // of that, if it tells
	Topic          string           `json:"topic"`
	Partition      int32            `json:"partition"`
	TopicID        string           `json:"topic_id"`
	StartOffset    int64            `json:"start_offset"`
	EndOffset      int64            `json:"end_offset"`
	LastEpoch      int32            `json:"last_epoch"`
	Bytes          int64            `json:"bytes"` // of its logs
	FirstTimestamp int64            `json:"first_timestamp"`
	MaxTimestamp   int64            `json:"max_timestamp"`
	Segments       []SegmentSummary `json:"segments"`
	*Contents

	// Damage is some of what was met on the way; it is no verdict.
	Damage []*segment.CorruptionError `json:"-"`
}

// SegmentSummary describes a segment.
type SegmentSummary struct {
	Path           string `json:"path"`
	BaseOffset     int64  `json:"base_offset"`
	EndOffset      int64  `json:"end_offset"`
	Bytes          int64  `json:"bytes"`
	FirstTimestamp int64  `json:"first_timestamp"` // of its first batch
	MaxTimestamp   int64  `json:"max_timestamp"`
}

const maxDamage = 100

// Summary reads the ends of the partition's files. With deep it also reads every
// batch, and fills in Contents.
func (v *View) Summary(ctx context.Context, deep bool) (s *Summary, err error) {
	log, err := v.open(ctx)
	if err != nil {
		return nil, err
	}
	err = log.Retry(func() error {
		s = &Summary{
			Path: v.Path, LogDir: source.Spell(v.place.LogDir), Topic: v.Topic, Partition: v.Partition, StartOffset: log.Start, EndOffset: log.Start,
			LastEpoch: -1, FirstTimestamp: -1, MaxTimestamp: -1, Segments: []SegmentSummary{},
		}
		for i := range log.Segments {
			if err := s.addSegment(ctx, log, i, deep); err != nil {
				return err
			}
		}
		return nil
	})
	files, failed := v.origin.logDirFiles()
	if err = cmp.Or(err, failed); err == nil && files.Meta.Claims.NodeID != "" {
		s.NodeID = new(files.Meta.Claims.Node())
	}
	if err == nil {
		err = s.addSidecars(log)
	}
	if err == nil && deep {
		err = s.addContents(ctx, log)
	}
	return s, err
}

func (s *Summary) addSegment(ctx context.Context, log *logview.Log, i int, deep bool) error {
	f, err := log.OpenSegment(ctx, i)
	if err != nil {
		return err
	}
	defer f.Close()
	seg := SegmentSummary{Path: source.Spell(f.Path), BaseOffset: f.Base, EndOffset: f.Ceiling, Bytes: f.Size, FirstTimestamp: -1, MaxTimestamp: -1}
	// Without its indexes, a rolled segment's end would cost a scan.
	if deep || f.Ceiling == 0 || !f.Offsets.Missing && !f.Times.Missing {
		ends, err := log.EndsOf(f)
		if err != nil {
			return err
		}
		if seg.EndOffset, seg.MaxTimestamp = ends.End, ends.MaxTimestamp; ends.Damage != nil && !deep {
			s.Damage = append(s.Damage, ends.Damage)
		}
		if ends.Hole != nil && !deep {
			s.Damage = append(s.Damage, ends.Hole)
		}
		if ends.Batches > 0 {
			s.LastEpoch = max(s.LastEpoch, ends.Last.LeaderEpoch)
		}
	}
	first, found, err := f.First()
	if found {
		if seg.FirstTimestamp = min(first.BaseTimestamp, first.MaxTimestamp); first.Attributes.Has(batch.LogAppendTime) || first.Count == 0 {
			seg.FirstTimestamp = first.MaxTimestamp
		}
	}
	if f.Base == scan.UnknownBase {
		seg.BaseOffset, s.StartOffset = first.BaseOffset, first.BaseOffset
	}
	if s.FirstTimestamp < 0 {
		s.FirstTimestamp = seg.FirstTimestamp
	}
	s.Segments, s.Bytes = append(s.Segments, seg), s.Bytes+seg.Bytes
	s.EndOffset, s.MaxTimestamp = seg.EndOffset, max(s.MaxTimestamp, seg.MaxTimestamp)
	return err
}

// addSidecars takes what it can; judging those files is a check's business.
func (s *Summary) addSidecars(log *logview.Log) error {
	hole, err := log.HoleBefore()
	if hole != nil {
		s.Damage = append(s.Damage, hole)
	}
	id, err1 := evidence.TopicID(log.Source, log.Dir)
	epochs, err2 := evidence.Epochs(log.Source, log.Dir)
	if s.TopicID = id.Claims; log.File == "" {
		s.LastEpoch = cmp.Or(s.LastEpoch+1, latest(epochs.Claims)+1) - 1 // an empty log has only the checkpoint
	}
	return cmp.Or(err, err1, err2)
}
