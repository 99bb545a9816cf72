package kraft

import (
	"strconv"
	"strings"
)

// setting is a topic's own, else the node's, else the cluster's default.
func (m *Image) setting(topic string, node int32, name string) (value string, set bool) {
	value, level := m.Config(topic, node, name, "log."+name)
	return value, level != Unset
}

// Retention is how much of a partition a broker keeps. A negative limit is none.
type Retention struct {
	Millis, Bytes int64
	// Assumed means that Millis is Kafka's default, which a broker's own file may override.
	Assumed bool
}

// Retention gives the limits in force on a node.
func (m *Image) Retention(topic string, node int32) Retention {
	if policy, set := m.setting(topic, node, "cleanup.policy"); set && !strings.Contains(policy, "delete") {
		return Retention{Millis: -1, Bytes: -1}
	}
	limit := func(name string, usual int64) (int64, bool) {
		value, _ := m.setting(topic, node, name)
		if n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64); err == nil {
			return n, false
		}
		return usual, true
	}
	const week = 7 * 24 * 3600 * 1000
	var r Retention
	r.Millis, r.Assumed = limit("retention.ms", week)
	r.Bytes, _ = limit("retention.bytes", -1)
	return r
}
