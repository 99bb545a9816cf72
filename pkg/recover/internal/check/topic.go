package check

import (
	"fmt"
	"path/filepath"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/segment/evidence"
)

// Settings tells whether the topic is compacted or tiered. Where the metadata
// log is silent it goes by the signs; it cannot know a broker's own file.
func (p *Diagnosis) Settings() kraft.Settings {
	image, _ := p.Metadata() // checkTopicID reports a failure
	topic, known := image.Settings(p.Topic, kraft.NoNode), image.TopicID(p.Topic) != ""
	_, cleaned := p.Files.Line(checkpoint.Cleaner)
	topic.Compacted = topic.Compacted || cleaned
	if start, ok := p.Files.Line(checkpoint.LogStart); ok && !known && len(p.Listing.Segments) > 0 {
		topic.Tiered = start < p.Listing.Segments[0]
	}
	return topic
}

// WrongID is a partition.metadata that would make a stray of the partition.
type WrongID struct {
	// Has is the file's id, Right the metadata log's, and Rival the commonest among
	// the siblings that is neither. Each is "" if there is none.
	Has, Right, Rival string
	fault             error
}

// AskedID is an id that the user has given, and the file does not have.
type AskedID struct{ WrongID }

func (id WrongID) words(p *Diagnosis, _ *Finding) (w Words) {
	with := func(id string) string { return p.RecoverCommand("--topic-id=" + id) }
	if w.Message = "it is missing"; id.fault != nil {
		w.Message, w.Broker = "unreadable: "+id.fault.Error(), willNotStart
	}
	switch {
	case id.Has == "" && id.Right != "":
		w.Fix = "if this is the current topic's data: " + with(id.Right)
		if id.Rival != "" {
			w.Message += fmt.Sprintf("; the metadata log has id %s, but a sibling has %s", id.Right, id.Rival)
		}
	case id.Has == "" && id.Rival != "":
		w.Fix = "if its siblings are right: " + with(id.Rival)
	case id.Has == "":
		w.Fix = with("ID") + ", with the id that kafka-topics.sh --describe gives; or name the metadata log with --metadata"
	case id.Right != "":
		w.Message = fmt.Sprintf("it has id %s, but the metadata log has %s; this may be a deleted topic's data", id.Has, id.Right)
		w.Fix = "if it is the current topic's data: " + with(id.Right)
	case id.Rival != "":
		w.Message = fmt.Sprintf("it has id %s, but a sibling has %s; one may be a deleted topic's data", id.Has, id.Rival)
		w.Fix = "if the sibling is right: " + with(id.Rival)
	default:
		w.Message = fmt.Sprintf("the metadata log knows no topic %s; it was deleted, or this copy of the log is behind", p.Topic)
		w.Fix = "to keep the data, move the directory out of the log directory before the broker starts"
	}
	return w
}

func (p *Diagnosis) checkTopicID() error {
	if !p.InScope(filepath.Join(p.Dir, checkpoint.TopicIDFile)) {
		return nil
	}
	file, err := evidence.TopicID(p.Source, p.Dir)
	if err != nil {
		return err
	}
	id := WrongID{Has: file.Claims, fault: file.Fault}
	if p.TopicID != "" && p.TopicID != id.Has {
		id = WrongID{Has: p.TopicID}
		p.add("", Note, file.Path, AskedID{id})
	}
	if id.fault == nil && (p.Home.Files.Meta.Claims.Version != "1" && p.MetadataDir == "" || p.Topic == "") {
		return nil
	}
	image, err := p.Metadata()
	if err != nil {
		if p.Topic == layout.MetadataTopic || !p.Home.Whole {
			return err
		}
		image = nil // that partition reports it
	}
	if id.Right = image.TopicID(p.Topic); p.Topic == layout.MetadataTopic {
		id.Right = kraft.MetadataTopicID
	}
	siblings, err := p.siblingIDs(p.Topic)
	if err != nil {
		return err
	}
	for other, n := range siblings {
		if other != id.Has && other != id.Right && (id.Rival == "" || n > siblings[id.Rival] || n == siblings[id.Rival] && other < id.Rival) {
			id.Rival = other
		}
	}
	switch {
	case id.Has == "", id.Right != "" && id.Has != id.Right, id.Right == "" && id.Rival != "" && siblings[id.Rival] >= siblings[id.Has] && p.TopicID == "":
		p.add(TopicIDWrong, Error, file.Path, id)
	case id.Right == "" && image != nil && !p.Live:
		p.add(TopicIDWrong, Warning, file.Path, WrongID{Has: id.Has})
	}
	return nil
}
