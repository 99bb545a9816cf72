package space

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"logtool/pkg/partition/kraft"
)

// Setting is one of a topic's, as it is in force on a node.
type Setting struct{ Name, Value, Origin string }

// Where a setting is made.
const (
	topicOrigin   = "topic"
	nodeOrigin    = "broker"
	clusterOrigin = "cluster"
	fileOrigin    = "file"    // server.properties
	defaultOrigin = "default" // Kafka's, since server.properties has no other
	assumedOrigin = "assumed" // Kafka's default, though server.properties was not seen
)

// A knob is a setting's name for a topic, its default, and its names for a broker.
type knob struct {
	name, usual string
	broker      []synonym // the first that is set counts; only the very first can be set at run time
}

// synonym is a name in server.properties, with the milliseconds of its unit if it has another.
type synonym struct {
	name string
	unit int64
}

const (
	minute = 60_000
	hour   = 60 * minute
	day    = 24 * hour
	week   = 7 * day
)

var (
	cleanupPolicy  = knob{"cleanup.policy", "delete", []synonym{{"log.cleanup.policy", 0}}}
	retentionMs    = knob{"retention.ms", "604800000", []synonym{{"log.retention.ms", 0}, {"log.retention.minutes", minute}, {"log.retention.hours", hour}}}
	retentionBytes = knob{"retention.bytes", "-1", []synonym{{"log.retention.bytes", 0}}}
	localMs        = knob{"local.retention.ms", "-2", []synonym{{"log.local.retention.ms", 0}}}
	localBytes     = knob{"local.retention.bytes", "-2", []synonym{{"log.local.retention.bytes", 0}}}
	segmentMs      = knob{"segment.ms", "604800000", []synonym{{"log.roll.ms", 0}, {"log.roll.hours", hour}}}
	segmentBytes   = knob{"segment.bytes", "1073741824", []synonym{{"log.segment.bytes", 0}}}
	dirtyRatio     = knob{"min.cleanable.dirty.ratio", "0.5", []synonym{{"log.cleaner.min.cleanable.ratio", 0}}}
	minLag         = knob{"min.compaction.lag.ms", "0", []synonym{{"log.cleaner.min.compaction.lag.ms", 0}}}
	maxLag         = knob{"max.compaction.lag.ms", "9223372036854775807", []synonym{{"log.cleaner.max.compaction.lag.ms", 0}}}
)

// policy reads the settings of one topic on one node. It keeps those that it has
// read, and the first that made no sense.
type policy struct {
	image *kraft.Image
	file  *Properties
	topic string
	node  int32

	read []Setting
	err  error
}

// Properties is a broker's server.properties.
type Properties struct {
	Path   string
	Values map[string]string
}

func (p *policy) get(k knob) Setting {
	if i := slices.IndexFunc(p.read, func(s Setting) bool { return s.Name == k.name }); i >= 0 {
		return p.read[i]
	}
	s := Setting{k.name, k.usual, assumedOrigin}
	if value, level := p.image.Config(p.topic, p.node, k.name, k.broker[0].name); level != kraft.Unset {
		s.Value, s.Origin = strings.TrimSpace(value), map[kraft.Level]string{kraft.TopicLevel: topicOrigin, kraft.NodeLevel: nodeOrigin, kraft.ClusterLevel: clusterOrigin}[level]
	} else if p.file != nil {
		s.Value, s.Origin = p.fromFile(k)
	}
	p.read = append(p.read, s)
	return s
}

func (p *policy) fromFile(k knob) (value, origin string) {
	for _, s := range k.broker {
		value, set := p.file.Values[s.name]
		if value = strings.TrimSpace(value); !set {
			continue
		}
		if s.unit > 0 {
			n, err := strconv.ParseInt(value, 10, 32)
			p.check(err, Setting{s.name, value, fileOrigin})
			value = strconv.FormatInt(max(n*s.unit, -1), 10)
		}
		return value, fileOrigin
	}
	return k.usual, defaultOrigin
}

func (p *policy) check(err error, s Setting) {
	if err == nil || p.err != nil {
		return
	}
	where := "the metadata log"
	if s.Origin == fileOrigin {
		where = p.file.Path
	}
	p.err = fmt.Errorf("%s: the value for %s, %.40q, is not a number", where, s.Name, s.Value)
}

func (p *policy) number(k knob) int64 {
	s := p.get(k)
	n, err := strconv.ParseInt(s.Value, 10, 64)
	p.check(err, s)
	return n
}

func (p *policy) ratio(k knob) float64 {
	s := p.get(k)
	f, err := strconv.ParseFloat(s.Value, 64)
	p.check(err, s)
	return f
}

// does reports whether the cleanup policy has "delete" or "compact".
func (p *policy) does(what string) bool {
	return strings.Contains(strings.ToLower(p.get(cleanupPolicy).Value), what)
}

// assumed lists those of some settings that server.properties may overrule unseen.
func (p *policy) assumed(knobs ...knob) (names []string) {
	for _, k := range knobs {
		if p.get(k).Origin == assumedOrigin {
			names = append(names, k.name)
		}
	}
	return names
}

// cleanerOff reports whether server.properties has switched the cleaner off.
func (p *policy) cleanerOff() bool {
	return p.file != nil && (strings.EqualFold(strings.TrimSpace(p.file.Values["log.cleaner.enable"]), "false") || strings.TrimSpace(p.file.Values["log.cleaner.threads"]) == "0")
}

// alter is Kafka's command that sets one of the topic's.
func (p *policy) alter(name, value string) string {
	return configsCommand("--alter", p.topic) + fmt.Sprintf(" --add-config %s=%s", name, value)
}

func configsCommand(verb, topic string) string {
	return fmt.Sprintf("kafka-configs.sh --bootstrap-server HOST:PORT %s --entity-type topics --entity-name=%s", verb, topic)
}

// span words a length of time, rounded down.
func span(millis int64) string {
	switch {
	case millis >= 2*day:
		return fmt.Sprintf("%d days", millis/day)
	case millis >= 2*hour:
		return fmt.Sprintf("%d hours", millis/hour)
	case millis >= 2*minute:
		return fmt.Sprintf("%d minutes", millis/minute)
	}
	return fmt.Sprintf("%g s", float64(millis)/1000)
}
