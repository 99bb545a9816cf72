package stream

import (
	"bytes"
	"slices"

	"logtool/pkg/dump/internal/decode"
	"logtool/pkg/segment/batch"
)

// Matcher applies a filter to records of data that come from no stream.
type Matcher struct {
	Filter  *Filter
	Decoder decode.Decoder

	decoded, folded []byte
}

// Matches reports whether a record passes.
func (m *Matcher) Matches(r *batch.Record) bool {
	if m.decoded = m.decoded[:0]; m.Decoder != nil {
		m.decoded, _ = m.Decoder(m.decoded, r.Key, r.Value) // it is then matched raw
	}
	return m.Filter.matches(r, m.decoded, &m.folded)
}

// Within reports whether some bytes hold all that the filter looks for.
func (m *Matcher) Within(data []byte) bool {
	f := m.Filter
	return bytes.Contains(data, f.key) && (f.grep == nil || f.finds(data, &m.folded)) &&
		!slices.ContainsFunc(f.headers, func(h batch.RecordHeader) bool { return !bytes.Contains(data, h.Key) || !bytes.Contains(data, h.Value) })
}
