package check

import (
	"fmt"
	"path/filepath"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/segment/evidence"
)

// WrongID is a partition.metadata that would make a stray of the partition.
type WrongID struct {
	// Has is the file's id and Right the metadata log's. Rival is what else it may
	// be: the commonest other among the siblings, or that of a deleted topic of the
	// same name. Each is "" if there is none.
	Has, Right, Rival string
	fault             error
	rivalDeleted      bool
	emptyLog          bool // no leader has written to the metadata log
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
		if id.rivalDeleted {
			w.Message += fmt.Sprintf("; the metadata log has id %s, but this may be the data of a deleted topic of the same name, %s", id.Right, id.Rival)
		} else if id.Rival != "" {
			w.Message += fmt.Sprintf("; the metadata log has id %s, but a sibling has %s", id.Right, id.Rival)
		}
	case id.Has == "" && id.Rival != "":
		w.Fix = "if its siblings are right: " + with(id.Rival)
	case id.Has == "":
		w.Fix = "run recover on the partition with --topic-id and the id that kafka-topics.sh --describe gives; or name the metadata log with --metadata"
	case id.Right != "":
		w.Message = fmt.Sprintf("it has id %s, but the metadata log has %s; this may be a deleted topic's data", id.Has, id.Right)
		w.Fix = "if it is the current topic's data: " + with(id.Right)
	case id.Rival != "":
		w.Message = fmt.Sprintf("it has id %s, but a sibling has %s; one may be a deleted topic's data", id.Has, id.Rival)
		w.Fix = "if the sibling is right: " + with(id.Rival)
	case id.emptyLog:
		w.Message, w.Broker = "the metadata log is empty, as a newly formatted one is", "renames the directory to -stray, unless it gets the log from a controller that still has it"
		w.Fix = "start this node only while such a controller leads; or first " + copyFromController
	default:
		w.Message = fmt.Sprintf("the metadata log knows no topic %s; it was deleted, or this copy of the log is behind", p.Topic)
		w.Fix = p.keepData()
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
	n, err := p.node()
	isKRaft, isMetadata := p.MetadataDir != "" || n.kraft(n.at(p.Home.LogDir)), p.Topic == layout.MetadataTopic
	if err != nil || id.fault == nil && (!isKRaft || p.Topic == "") || isMetadata && file.Absent && len(p.Segments) == 0 { // newly formatted
		return err
	}
	image, err := p.Metadata()
	if err != nil {
		if isMetadata || !p.Home.Whole {
			return err
		}
		image = nil // that partition reports it
	}
	if id.Right = image.TopicID(p.Topic); isMetadata {
		id.Right, image = kraft.MetadataTopicID, nil
	}
	f, err := p.judgeID(id, image)
	if f != nil {
		f.Stray = isKRaft && !isMetadata && id.fault == nil
	}
	return err
}

// judgeID adds the one finding, if any, that best explains a partition's id.
func (p *Diagnosis) judgeID(id WrongID, image *kraft.Image) (*Finding, error) {
	path := filepath.Join(p.Dir, checkpoint.TopicIDFile)
	if id.Right != "" && image != nil && !differ(id.Has, id.Right) {
		if f := p.checkAssigned(image, id.fault); f != nil || id.Has != "" {
			return f, nil
		}
	}
	siblings, err := p.siblingIDs(p.Topic)
	if err != nil {
		return nil, err
	}
	for other, n := range siblings {
		if other != id.Has && other != id.Right && (id.Rival == "" || n > siblings[id.Rival] || n == siblings[id.Rival] && other < id.Rival) {
			id.Rival = other
		}
	}
	past := p.pastOf(image, id)
	switch {
	case past.deleted(id.Has), id.Has == "" && past.deleted(id.Rival) && siblings[id.Right] == 0, id.Has == "" && id.Right+id.Rival == "" && past.id != "":
		if p.Live && id.Right == "" { // the broker is about to remove it
			return nil, nil
		}
		severity := map[bool]Severity{true: Warning, false: Error}[image != nil && id.Right == "" && id.Has != ""]
		return p.add(TopicIDWrong, severity, path, deletedTopic{id}), nil
	case id.Has == "" && id.Rival == "" && siblings[id.Right] == 0 && !past.cleared:
		id.Rival = past.id
	case id.Has != "" && past.deleted(id.Rival):
		id.Rival = ""
	}
	id.rivalDeleted = past.deleted(id.Rival)
	switch {
	case id.Has == "", differ(id.Has, id.Right), id.Right == "" && id.Rival != "" && siblings[id.Rival] >= siblings[id.Has] && p.TopicID == "":
		return p.add(TopicIDWrong, Error, path, id), nil
	case id.Right == "" && image != nil && !p.Live:
		return p.add(TopicIDWrong, Warning, path, WrongID{Has: id.Has, emptyLog: image.Epoch == 0}), nil
	}
	return nil, nil
}
