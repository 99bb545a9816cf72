package stream

import (
	"bytes"
	"fmt"

	"logtool/pkg/dump/internal/decode"
	"logtool/pkg/segment/batch"
)

// NamedUndecoded is how many undecoded records of a run are remarked on one by one.
const NamedUndecoded = 10

// UndecodedError is the remark on a record that names a schema, and stays bytes.
type UndecodedError struct {
	Path   string
	Offset int64
	Reason error
}

func (e *UndecodedError) Error() string {
	return fmt.Sprintf("%s: offset %d: %v", e.Path, e.Offset, e.Reason)
}

// passesBySchema decodes a record by its schemas and applies the filter. A record that
// stays bytes counts as undecoded if it is selected, or if its text might have been.
func (s *Selector) passesBySchema(r *batch.Record) bool {
	row, f := &s.row, s.query.Filter
	if row.Payload, s.failed = s.query.Decoders.Payloads(row.Decoded[:0], r.Key, r.Value); s.failed != nil {
		return false
	}
	row.Decoded, row.Undecoded = row.Payload.JSON, row.Payload.Reason()
	passes, might := true, true
	if f != nil {
		passes, might = f.matchesPayload(r, &row.Payload, &s.folded)
	}
	if row.Undecoded != nil && might && (!passes || s.skip == 0) {
		if s.Undecoded++; s.remarked < NamedUndecoded {
			s.remarked++
			s.Remarks = append(s.Remarks, &UndecodedError{row.Batch.Path, r.Offset, row.Undecoded})
		}
	}
	return passes
}

// matchesPayload looks at the bytes and at the decoded text. A key is also the
// decoded key, or a string in it.
func (f *Filter) matchesPayload(r *batch.Record, p *decode.Payload, scratch *[]byte) (passes, might bool) {
	key := f.key == nil || r.Key != nil && bytes.Equal(r.Key, f.key) ||
		p.Key != nil && (bytes.Equal(p.Key, f.key) || bytes.Equal(p.Key, f.quotedKey[1:]) || bytes.Contains(p.Key, f.quotedKey))
	if !key && p.BadKey == nil || !f.hasHeaders(r) {
		return false, false
	}
	return key && (f.grep == nil || f.finds(p.Value, scratch) || f.finds(p.Key, scratch) || f.greps(r, nil, scratch)), true
}
