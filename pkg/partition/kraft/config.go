package kraft

import "strconv"

// Level is where in the metadata log a setting is made.
type Level int

// The levels. Each overrules those before it.
const (
	Unset Level = iota // it is left to the broker's own file
	ClusterLevel
	NodeLevel
	TopicLevel
)

// Config gives the setting in force for a topic on a node, by the names that it has
// for a topic and for a broker.
func (m *Image) Config(topic string, node int32, name, brokerName string) (string, Level) {
	if value, set := m.configs[resource{topicResource, topic}][name]; set {
		return value, TopicLevel
	} else if value, set := m.configs[resource{brokerResource, strconv.Itoa(int(node))}][brokerName]; set {
		return value, NodeLevel
	} else if value, set := m.configs[resource{brokerResource, ""}][brokerName]; set {
		return value, ClusterLevel
	}
	return "", Unset
}
