package check

import (
	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/segment/evidence"
)

// Settings tells whether the topic is compacted or tiered. Where the metadata
// log is silent it goes by the signs; it cannot know a broker's own file.
func (p *Diagnosis) Settings() (topic kraft.Settings) {
	image, _ := p.Metadata() // checkTopicID reports these failures
	id, _ := evidence.TopicID(p.Source, p.Dir)
	right := image.TopicID(p.Topic)
	topic = image.Settings(p.Topic, p.nodeOf(p.Home))
	start, ok := p.Files.Line(checkpoint.LogStart)
	if ok && len(p.Listing.Segments) > 0 && (right == "" || differ(id.Claims, right)) { // that may be a later topic of the same name
		topic.Tiered = topic.Tiered || start < p.Listing.Segments[0]
	}
	_, cleaned := p.Files.Line(checkpoint.Cleaner)
	topic.Compacted = topic.Compacted || cleaned
	return topic
}

// LooksTiered goes by the log start's line, which a clean stop writes for any other
// topic only when it lies above the first base offset. After a kill it may be stale.
func (p *Diagnosis) LooksTiered() bool {
	start, ok := p.Files.Line(checkpoint.LogStart)
	return ok && p.Home.Files.Marker && len(p.Listing.Segments) > 0 && start <= p.Listing.Segments[0]
}
