package kraft

import (
	"strings"

	"logtool/pkg/internal/schema"
	"logtool/pkg/segment/batch"
)

const topicResource = 2

// image is the state that the records so far have left.
type image struct {
	topics  Topics
	names   map[schema.UUID]string
	decoder batch.Decoder
}

func newImage() *image { return &image{topics: Topics{}, names: map[schema.UUID]string{}} }

func (m *image) apply(data []byte) error {
	d := &m.decoder
	for _ = d.Reset(data); !d.Header().Attributes.Has(batch.Control) && d.Next(); {
		// A record that this version cannot read says nothing of topics.
		switch r, _ := schema.DecodeMetadata(d.Record().Value); r := r.(type) {
		case *schema.TopicRecord:
			topic := m.topics[r.Name]
			topic.ID = r.TopicID.String()
			m.topics[r.Name], m.names[r.TopicID] = topic, r.Name
		case *schema.RemoveTopicRecord:
			delete(m.topics, m.names[r.TopicID])
		case *schema.ConfigRecord:
			m.configure(r)
		}
	}
	return d.Err()
}

func (m *image) configure(r *schema.ConfigRecord) {
	if r.ResourceType != topicResource {
		return
	}
	topic := m.topics[r.ResourceName]
	switch r.Name {
	case "cleanup.policy":
		topic.Compacted = r.Value != nil && strings.Contains(*r.Value, "compact")
	case "remote.storage.enable":
		topic.Tiered = r.Value != nil && strings.EqualFold(strings.TrimSpace(*r.Value), "true")
	}
	m.topics[r.ResourceName] = topic
}
