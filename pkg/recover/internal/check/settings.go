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
	if right != "" {
		topic = image.Settings(p.Topic, p.nodeOf(p.Home))
	}
	if right == "" || differ(id.Claims, right) { // that may be a later topic of the same name
		topic.Tiered = topic.Tiered || p.looksTiered()
	}
	_, cleaned := p.Files.Line(checkpoint.Cleaner)
	topic.Compacted = topic.Compacted || cleaned
	return topic
}

// looksTiered goes by the log start's line, which a broker writes for any other
// topic only when it lies above the first base offset. After a kill the line may
// just be stale, so this is a reason for care and never for a finding.
func (p *Diagnosis) looksTiered() bool {
	start, ok := p.Files.Line(checkpoint.LogStart)
	if !ok || len(p.Listing.Segments) == 0 {
		return false
	}
	// A trim leaves the line at the base too, but the first epoch below it, or none.
	base, epochs := p.Listing.Segments[0], p.Epochs.Claims
	return start < base || start == base && (len(epochs) > 0 && epochs[0].StartOffset >= base || len(epochs) == 0 && p.Epochs.Fault != nil)
}
