// Package kraft reads what a KRaft metadata log says of topics.
package kraft

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/schema"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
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
	r, from := &replay{topics: Topics{}, names: map[string]string{}}, int64(0)
	for _, e := range slices.Backward(log.Listing.Entries) {
		offset, _, _ := layout.Parse(e.Name)
		if !layout.IsKRaftSnapshot(e.Name) || offset == 0 {
			continue
		}
		candidate := &replay{topics: Topics{}, names: map[string]string{}}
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

// CheckSnapshot reads a KRaft snapshot, hands each batch to visit if that is
// set, and returns what is wrong with the file, if anything.
func CheckSnapshot(ctx context.Context, t source.Tree, path string, visit func(data []byte) error) (fault *batch.CorruptionError, err error) {
	f, err := segfile.Open(ctx, segfile.Ref{Source: t, Path: path, Base: scan.UnknownBase})
	if err != nil {
		return nil, err
	}
	defer f.Close()
	s := f.Scan(scan.Options{})
	defer s.Close()
	const footer = batch.ControlType(4)
	last := batch.ControlType(-1)
	for s.Next() {
		it := s.Item()
		if last = it.Marker; it.Kind != scan.Intact {
			return it.Corruption(path), nil
		}
		if visit != nil {
			data, err := s.Bytes()
			if err != nil {
				return nil, err
			}
			if it.Cause = visit(data); it.Cause != nil {
				return it.Corruption(path), nil
			}
		}
	}
	if s.Err() == nil && last != footer {
		return &batch.CorruptionError{Path: path, Position: f.Size, Cause: errNoFooter}, nil
	}
	return nil, s.Err()
}

var errNoFooter = errors.New("it does not end with a footer")

type replay struct {
	topics  Topics
	names   map[string]string // by id
	decoder batch.Decoder
	text    []byte
}

func (r *replay) apply(data []byte) error {
	d := &r.decoder
	for _ = d.Reset(data); !d.Header().Attributes.Has(batch.Control) && d.Next(); {
		// A record of a type that this version does not know says nothing of topics.
		r.text, _ = schema.AppendJSON(r.text[:0], schema.Metadata, nil, d.Record().Value)
		for _, kind := range []string{"TopicRecord", "RemoveTopicRecord", "ConfigRecord"} {
			if bytes.HasPrefix(r.text, []byte(`{"type":"`+kind+`"`)) {
				if err := r.applyRecord(kind); err != nil {
					return err
				}
			}
		}
	}
	return d.Err()
}

func (r *replay) applyRecord(kind string) error {
	const topicResource = 2
	var record struct {
		Value struct {
			Name, TopicID, ResourceName, Value string
			ResourceType                       int
		}
	}
	if err := json.Unmarshal(r.text, &record); err != nil {
		return err
	}
	switch v := record.Value; {
	case kind == "TopicRecord":
		topic := r.topics[v.Name]
		topic.ID = v.TopicID
		r.topics[v.Name], r.names[v.TopicID] = topic, v.Name
	case kind == "RemoveTopicRecord":
		delete(r.topics, r.names[v.TopicID])
	case v.ResourceType == topicResource:
		topic := r.topics[v.ResourceName]
		switch v.Name {
		case "cleanup.policy":
			topic.Compacted = strings.Contains(v.Value, "compact")
		case "remote.storage.enable":
			topic.Tiered = strings.EqualFold(strings.TrimSpace(v.Value), "true")
		}
		r.topics[v.ResourceName] = topic
	}
	return nil
}
