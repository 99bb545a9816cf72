package decode

import "fmt"

// Payloads appends a record's key and value, each by its own schema, as one JSON object;
// or nothing if it decodes neither. An error means that the source of schemas has
// failed. It is safe for concurrent use.
type Payloads func(dst, key, value []byte) (Payload, error)

// Payload is what came of a record.
type Payload struct {
	JSON             []byte
	Key, Value       []byte // parts of JSON; nil for one that stays bytes
	BadKey, BadValue error  // why, if it names a schema
}

// Reason is why a part of the record stays bytes, if one does.
func (p *Payload) Reason() error {
	if p.BadKey == nil {
		return p.BadValue
	} else if p.BadValue == nil {
		return p.BadKey
	}
	return fmt.Errorf("%w; %w", p.BadKey, p.BadValue)
}
