package carve

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/schema"
	"logtool/pkg/segment/batch"
)

// Topic is one that a metadata log or a partition.metadata on the disk tells of.
type Topic struct {
	Name    string `json:"topic,omitempty"`
	ID      string `json:"topic_id"`
	Deleted bool   `json:"deleted"`
}

const maxNames = 100_000

func isText(data []byte) bool {
	return bytes.HasPrefix(data, []byte("0\n")) || bytes.HasPrefix(data, []byte("version: 0\n"))
}

// readText keeps a topic id, or each partition's highest offset in a checkpoint's first page.
func (c *carver) readText(text []byte) {
	if id, err := checkpoint.ParseTopicID(text); err == nil && len(c.topics) < maxNames {
		c.topics[id] = Topic{ID: id}
	}
	lines, _ := checkpoint.ParseOffsets(text[:bytes.LastIndexByte(text, '\n')+1]) // a long one is cut
	for _, line := range lines {
		if len(c.lines) < maxNames && len(line.Topic) < 250 && checkpoint.TopicName.MatchString(line.Topic) {
			c.lines[line.Partition] = max(c.lines[line.Partition], line.Offset)
		}
	}
}

// readMetadata learns the topics from the runs that are a metadata log or a snapshot of one.
func (c *carver) readMetadata() {
	var d batch.Decoder
	for _, r := range c.runs {
		if r.first.ProducerID < 0 && c.readTopics(r, &d) {
			r.home = checkpoint.Partition{Topic: layout.MetadataTopic}
		}
	}
	c.Topics = slices.AppendSeq(c.Topics, maps.Values(c.topics))
	slices.SortFunc(c.Topics, func(a, b Topic) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
}

func (c *carver) readTopics(r *run, d *batch.Decoder) (isMetadata bool) {
	for f := range c.batches(r, 0) {
		data, err := f.Bytes(0)
		c.fail(err)
		for _ = d.Reset(data); !f.Header.Attributes.Has(batch.Control) && d.Next(); isMetadata = true {
			record, err := schema.DecodeMetadata(d.Record().Value)
			if !isMetadata && (err != nil || d.Record().Key != nil) {
				return false
			}
			switch record := record.(type) {
			case *schema.TopicRecord:
				id := record.TopicID.String()
				c.topics[id] = Topic{record.Name, id, c.topics[id].Deleted}
			case *schema.RemoveTopicRecord:
				id := record.TopicID.String()
				c.topics[id] = Topic{c.topics[id].Name, id, true}
			}
		}
	}
	return isMetadata
}

// namer gives the function that tells whose a row is: the partition whose live
// files have part of it, or else the only one that was last checkpointed at the
// offset at which only this row ends.
func (c *carver) namer() func(row []*run) Piece {
	ending, claiming, ids := map[int64]int{}, map[int64][]checkpoint.Partition{}, map[string][]string{}
	for _, row := range c.rows {
		ending[row[len(row)-1].end()]++
	}
	for p, offset := range c.lines {
		claiming[offset] = append(claiming[offset], p)
	}
	for _, t := range c.Topics {
		ids[t.Name] = append(ids[t.Name], t.ID)
	}
	return func(row []*run) (p Piece) {
		var home checkpoint.Partition
		if i := slices.IndexFunc(row, func(r *run) bool { return r.home.Topic != "" }); i >= 0 {
			if home, p.Witness = row[i].home, "content"; row[i].live > 0 {
				p.Witness = "live-files"
			}
		} else if end := row[len(row)-1].end(); ending[end] == 1 && len(claiming[end]) == 1 {
			home, p.Witness = claiming[end][0], "checkpoint"
		} else {
			return p
		}
		if p.Topic, p.Partition = home.Topic, &home.Number; len(ids[p.Topic]) == 1 {
			p.TopicID = ids[p.Topic][0]
		}
		return p
	}
}
