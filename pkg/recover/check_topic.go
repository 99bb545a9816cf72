package recover

import (
	"fmt"
	"path/filepath"
	"sync"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/recover/internal/journal"
)

// findMetadata reads the metadata log that was named, or the first in the log
// directories. It is nil if there is none, or none that is whole.
func (j *job) findMetadata() (kraft.Topics, error) {
	name := layout.MetadataTopic + "-0"
	if dir := j.MetadataDir; dir != "" {
		if inside, _ := source.Exists(vfs.Host, filepath.Join(dir, name)); inside { // Read reports any failure
			dir = filepath.Join(dir, name)
		}
		topics, err := kraft.Read(j.ctx, vfs.Host, dir)
		if err == nil && len(topics) == 0 {
			err = fmt.Errorf("%s: is not a whole metadata log: it is damaged, or names no topic", dir)
		}
		return topics, err
	}
	for _, d := range j.dirs {
		if dir := filepath.Join(d.path, name); d.path != "" {
			if found, err := source.Exists(vfs.Host, dir); err != nil {
				return nil, err
			} else if found {
				return kraft.Read(j.ctx, vfs.Host, dir)
			}
		}
	}
	return nil, nil
}

// settings tells whether the topic is compacted or tiered. Where the metadata
// log is silent it goes by the signs; it cannot know a broker's defaults.
func (p *part) settings() kraft.Topic {
	topics, _ := p.job.readMetadata() // checkTopicID reports a failure
	topic, known := topics[p.Topic]
	_, cleaned := p.line(checkpoint.Cleaner)
	topic.Compacted = topic.Compacted || cleaned
	if start, ok := p.line(checkpoint.LogStart); ok && !known && len(p.listing.Segments) > 0 {
		topic.Tiered = start < p.listing.Segments[0]
	}
	return topic
}

// readTopicID gives a directory's id, or why it has none that a broker can read.
func readTopicID(dir string) (id string, broken, err error) {
	data, err := source.ReadFile(vfs.Host, filepath.Join(dir, checkpoint.TopicIDFile))
	if source.Missing(err) {
		return "", nil, nil
	} else if err != nil {
		return "", nil, err
	}
	if id, broken = checkpoint.ParseTopicID(data); broken != nil {
		id = ""
	}
	return id, broken, nil
}

// siblingIDs counts the ids among a topic's partitions in all the log directories.
func (j *job) siblingIDs(topic string) (map[string]int, error) {
	count, _ := j.topicIDs.LoadOrStore(topic, sync.OnceValues(func() (map[string]int, error) {
		ids := map[string]int{}
		for _, d := range j.dirs {
			all, err := d.all()
			if err != nil {
				return nil, err
			}
			for _, other := range all {
				if other.Topic != topic {
					continue
				}
				if id, _, _ := readTopicID(other.Dir); id != "" { // its own check reports a failure
					ids[id]++
				}
			}
		}
		return ids, nil
	}))
	return count.(func() (map[string]int, error))()
}

func (p *part) checkTopicID() error {
	path := filepath.Join(p.Dir, checkpoint.TopicIDFile)
	if !p.inScope(path) {
		return nil
	}
	id, broken, err := readTopicID(p.Dir)
	if err != nil {
		return err
	}
	write := func(f *finding, id, source string) {
		p.mends(f, "write", fmt.Sprintf("write topic id %s, %s", id, source), journal.Change{Path: path, Content: journal.Bytes(checkpoint.FormatTopicID(id))})
	}
	if p.topicID != "" && p.topicID != id {
		p.findings = append(p.findings, &finding{Finding: Finding{Path: path}})
		write(p.findings[len(p.findings)-1], p.topicID, "as asked")
		id, broken = p.topicID, nil
	}
	if broken == nil && (!p.dir.kraft && p.job.MetadataDir == "" || p.Topic == "") {
		return nil
	}
	topics, err := p.job.readMetadata()
	if err != nil {
		if p.Topic == layout.MetadataTopic || !p.dir.whole {
			return err
		}
		topics = nil // that partition reports it
	}
	right := topics[p.Topic].ID
	if p.Topic == layout.MetadataTopic {
		right = kraft.MetadataTopicID
	}
	siblings, err := p.job.siblingIDs(p.Topic)
	if err != nil {
		return err
	}
	rival := "" // the commonest id among the siblings that is not this one's
	for other, n := range siblings {
		if other != id && other != right && (rival == "" || n > siblings[rival] || n == siblings[rival] && other < rival) {
			rival = other
		}
	}
	switch {
	case id == "":
		f := p.add(topicIDWrong, Error, path, "it is missing")
		if broken != nil {
			f.Message, f.Broker = "unreadable: "+broken.Error(), willNotStart
		}
		switch {
		case right != "" && rival == "":
			write(f, right, "from the metadata log")
		case right != "":
			f.Message += fmt.Sprintf("; the metadata log has id %s, but a sibling has %s", right, rival)
			f.Fix = "if this is the current topic's data: " + p.recoverCommand("--topic-id="+right)
		case rival != "":
			f.Fix = "if its siblings are right: " + p.recoverCommand("--topic-id="+rival)
		default:
			f.Fix = p.recoverCommand("--topic-id=ID") + ", with the id that kafka-topics.sh --describe gives; or name the metadata log with --metadata"
		}
	case right != "" && id != right:
		p.add(topicIDWrong, Error, path, "it has id %s, but the metadata log has %s; this may be a deleted topic's data", id, right).
			fix("if it is the current topic's data: " + p.recoverCommand("--topic-id="+right))
	case right == "" && rival != "" && siblings[rival] >= siblings[id] && p.topicID == "":
		p.add(topicIDWrong, Error, path, "it has id %s, but a sibling has %s; one may be a deleted topic's data", id, rival).
			fix("if the sibling is right: " + p.recoverCommand("--topic-id="+rival))
	case right == "" && topics != nil && !p.live:
		p.add(topicIDWrong, Warning, path, "the metadata log knows no topic %s; it was deleted, or this copy of the log is behind", p.Topic).
			fix("to keep the data, move the directory out of the log directory before the broker starts")
	}
	return nil
}
