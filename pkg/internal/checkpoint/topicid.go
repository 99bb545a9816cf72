package checkpoint

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"sync"
)

// TopicIDFile is the name of the file that ties a partition to its topic.
const TopicIDFile = "partition.metadata"

var topicIDContent = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^version:[ \t]+0\r?\ntopic_id:[ \t]+(\S+)(\r?\n|$)`) })

// ParseTopicID reads partition.metadata.
func ParseTopicID(data []byte) (string, error) {
	match := topicIDContent().FindSubmatch(data)
	switch {
	case len(data) == 0:
		return "", errors.New("it is empty")
	case match == nil:
		return "", fmt.Errorf("it holds %.24q, not the lines \"version: 0\" and \"topic_id: ...\"", data)
	}
	return string(match[1]), CheckTopicID(string(match[1]))
}

// CheckTopicID checks the form of an id.
func CheckTopicID(id string) error {
	if raw, err := base64.RawURLEncoding.DecodeString(id); err != nil || len(raw) != 16 || len(id) != 22 {
		return fmt.Errorf("%.40q is not a topic id, which is 22 letters, digits, - and _", id)
	}
	return nil
}

// FormatTopicID gives the bytes that a broker writes.
func FormatTopicID(id string) []byte { return []byte("version: 0\ntopic_id: " + id) }
