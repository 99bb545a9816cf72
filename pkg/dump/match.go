package dump

import (
	"cmp"

	"logtool/pkg/dump/internal/decode"
	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/segment/batch"
)

// Matcher tells which records of a topic Write would select by what they hold. It is
// not safe for concurrent use.
type Matcher struct{ matcher stream.Matcher }

// Matcher applies Key, Grep and Headers to the records of a topic, decoded as Decode
// says. If none of the three is set it is nil, and matches nothing.
func (o Options) Matcher(topic string) *Matcher {
	filter := stream.NewFilter(o.Key, o.Grep, o.Headers)
	if filter == nil {
		return nil
	}
	place := layout.Partition{Partition: checkpoint.Partition{Topic: topic}}
	return &Matcher{stream.Matcher{Filter: filter, Decoder: decode.For(cmp.Or(o.Decode, "auto"), place).Data}}
}

// Matches reports whether a record of data passes every filter.
func (m *Matcher) Matches(r *batch.Record) bool { return m != nil && m.matcher.Matches(r) }

// Within reports whether bytes that do not parse as records hold all that the
// filters look for, in any order. It does not see through compression.
func (m *Matcher) Within(data []byte) bool { return m != nil && m.matcher.Within(data) }
