package kraft

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"
)

// Cleaning gives the delete.retention.ms and min.compaction.lag.ms in force on a node.
// Where the image is nil or silent they are Kafka's defaults.
func (m *Image) Cleaning(topic string, node int32) (deleteRetention, minLag time.Duration) {
	m = cmp.Or(m, new(Image))
	period := func(name string, usual time.Duration) time.Duration {
		value, set := m.configs[resource{topicResource, topic}][name]
		if !set {
			value, _ = m.setting(topic, node, "cleaner."+name)
		}
		if n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64); err == nil && n >= 0 { // Kafka takes no other
			return time.Duration(min(n, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
		}
		return usual
	}
	return period("delete.retention.ms", 24*time.Hour), period("min.compaction.lag.ms", 0)
}
