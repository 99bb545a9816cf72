// Package kraft replays a KRaft metadata log into an image of what it says.
package kraft

import (
	"context"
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

// Topic is a topic's id and the settings that a repair must respect.
type Topic struct {
	ID        string
	Compacted bool
	Tiered    bool
}

// Topics maps names to topics.
type Topics map[string]Topic

// Read replays the newest sound snapshot in dir and the log after it. It returns
// nil if a part of the history is missing or damaged: any of the rest might
// have been overruled there.
func Read(ctx context.Context, t source.Tree, dir string) (Topics, error) {
	log, err := logview.Open(layout.Partition{Source: t, Dir: dir}, new(evidence.LogDir))
	if err != nil {
		return nil, err
	}
	r, from := newImage(), int64(0)
	for _, e := range slices.Backward(log.Listing.Entries) {
		offset, _, _ := layout.Parse(e.Name)
		if !layout.IsKRaftSnapshot(e.Name) || offset == 0 {
			continue
		}
		candidate := newImage()
		fault, err := CheckSnapshot(ctx, t, filepath.Join(dir, e.Name), candidate.apply)
		if err != nil && !source.Missing(err) {
			return nil, err
		}
		if err == nil && fault == nil {
			r, from = candidate, offset
			break
		}
	}
	if log.Start > from {
		return nil, nil
	}
	c := log.Read(ctx, logview.Reading{From: from})
	defer c.Close()
	for next := from; c.Next(); {
		it := c.Item()
		if it.Kind != scan.Intact {
			continue // a torn tail, unless a gap shows
		}
		data, err := c.Bytes()
		if err != nil || it.BaseOffset > next || r.apply(data) != nil {
			return nil, err
		}
		next = it.LastOffset + 1
	}
	return r.topics, c.Err()
}
