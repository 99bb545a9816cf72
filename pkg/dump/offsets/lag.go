package offsets

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/logview"
)

// addLag holds each offset against its partition.
func (c *cluster) addLag(ctx context.Context, r *Result) error {
	seen := map[checkpoint.Partition][]*opened{}
	for _, g := range r.Groups {
		for i := range g.Offsets {
			o := &g.Offsets[i]
			id := checkpoint.Partition{Topic: o.Topic, Number: o.Partition}
			replicas, known := seen[id]
			if !known {
				replicas = c.openData(ctx, r, id)
				seen[id] = replicas
			}
			c.hold(r, g.Name, o, replicas)
		}
	}
	return ctx.Err()
}

// openData gives no replicas if one cannot be read: the offsets are right without the lag.
func (c *cluster) openData(ctx context.Context, r *Result, id checkpoint.Partition) []*opened {
	replicas, err := c.openAll(ctx, c.data[id])
	if err != nil {
		r.Notes = append(r.Notes, fmt.Sprintf("%v; so %s-%d has no lag", err, id.Topic, id.Number))
	} else if len(replicas) > 0 && replicas[0].damaged {
		r.Notes = append(r.Notes, source.Spell(replicas[0].Dir)+": its end is damaged, so the lag goes by the last intact batch")
	}
	for _, o := range replicas {
		o.Log = &logview.Log{Start: o.Start} // the listings of a whole broker are large
	}
	return replicas
}

func (c *cluster) hold(r *Result, group string, o *Offset, replicas []*opened) {
	current := c.image.TopicID(o.Topic)
	i := slices.IndexFunc(replicas, func(data *opened) bool { return !differ(data.topicID, cmp.Or(o.topicID, current)) })
	if current == "" && i < 0 && len(replicas) > 0 {
		current = replicas[0].topicID
	}
	switch {
	case differ(current, o.topicID):
		o.Doubtful = true
		r.Doubts = append(r.Doubts, fmt.Sprintf("group %q's commit for %s-%d is for another topic of that name: id %s, not %s", group, o.Topic, o.Partition, o.topicID, current))
	case i >= 0:
		if o.StartOffset, o.EndOffset = new(replicas[i].Start), new(replicas[i].end); o.Offset >= 0 {
			o.Lag = new(replicas[i].end - o.Offset)
		}
		if c.Group != "" && o.Offset >= 0 && (o.Offset < *o.StartOffset || o.Offset > *o.EndOffset) {
			r.Notes = append(r.Notes, fmt.Sprintf("%s-%d now holds offsets %d up to %d, so a reset to %d moves to the nearer of those", o.Topic, o.Partition, *o.StartOffset, *o.EndOffset, o.Offset))
		}
	case c.Group != "" && c.image != nil && current == "":
		r.Notes = append(r.Notes, fmt.Sprintf("the metadata log has no topic %s; leave %s-%d out of a reset", o.Topic, o.Topic, o.Partition))
	}
}
