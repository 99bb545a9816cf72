// Package kraft replays a KRaft metadata log into an image of what it says.
package kraft

import (
	"context"
	"maps"
	"math"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
)

// MetadataTopicID is the fixed id of the metadata log itself.
const MetadataTopicID = "AAAAAAAAAAAAAAAAAAAAAQ"

// ReadImage replays the newest sound snapshot in dir and the log after it, but
// for transactions that were aborted or are still open. It returns nil if a part
// of that history is missing or damaged: any of the rest might have been
// overruled there.
func ReadImage(ctx context.Context, t source.Tree, dir string) (*Image, error) {
	log, err := logview.Open(layout.Partition{Source: t, Dir: dir}, new(evidence.LogDir))
	if err != nil {
		return nil, err
	}
	newestFirst := slices.Clone(log.Listing.Entries)
	slices.Reverse(newestFirst)
	now, from, err := firstSnapshot(ctx, log, newestFirst)
	if err != nil || log.Start > from {
		return nil, err
	}
	if whole, err := now.read(ctx, log, from, math.MaxInt64); !whole || err != nil {
		return nil, err
	}
	if now.Complete = log.Start == 0; from > log.Start { // a snapshot forgets deleted topics and the leader, which what is older may know
		past, _, err := firstSnapshot(ctx, log, log.Listing.Entries)
		if err == nil {
			_, err = past.read(ctx, log, log.Start, from)
		}
		if err != nil {
			return nil, err
		}
		if maps.Copy(past.names, now.names); past.leaderEpoch > now.leaderEpoch {
			now.Leader, now.leaderEpoch, now.Electors = past.Leader, past.leaderEpoch, past.Electors
		}
		now.names = past.names
	}
	for id, name := range now.names {
		if now.Topics[name].ID != id.String() {
			now.Deleted[id.String()] = name
		}
	}
	if now.leaderEpoch < now.Epoch {
		now.Leader = NoNode
	}
	return new(now.Image), nil
}

// firstSnapshot replays the first sound snapshot among files that meets the log,
// and gives the offset that follows it. Without one, that is 0.
func firstSnapshot(ctx context.Context, log *logview.Log, files []source.Entry) (*replay, int64, error) {
	for _, e := range files {
		offset, _, _ := layout.Parse(e.Name)
		if !layout.IsKRaftSnapshot(e.Name) || offset < log.Start {
			continue
		}
		m := newReplay()
		fault, err := CheckSnapshot(ctx, log.Source, filepath.Join(log.Dir, e.Name), m.batch)
		if fault != nil || source.Missing(err) {
			continue
		}
		if proposed := m; offset == 0 { // its other records only propose what the first leader is to write
			m = newReplay()
			m.Voters, m.voters = proposed.Voters, proposed.voters
		}
		return m, offset, err
	}
	return newReplay(), 0, nil
}

// read replays what it can of a range of the log, and reports whether that was all.
func (m *replay) read(ctx context.Context, log *logview.Log, next, to int64) (whole bool, err error) {
	c := log.Read(ctx, logview.Reading{From: next})
	defer c.Close()
	for whole = true; next < to && c.Next(); {
		it := c.Item()
		if it.Kind != scan.Intact {
			continue // a torn tail, unless a gap shows
		}
		data, err := c.Bytes()
		if err != nil {
			return false, err
		}
		whole = m.batch(data) == nil && whole && it.BaseOffset <= next
		next = it.LastOffset + 1
	}
	return whole, c.Err()
}
