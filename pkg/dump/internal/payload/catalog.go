// Package payload decodes keys and values in the schema registry's framing: a zero
// byte, a schema's id in four bytes, and then Avro, Protobuf or JSON.
package payload

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"sync/atomic"

	"logtool/pkg/dump/internal/decode"
	"logtool/pkg/dump/internal/payload/text"
)

const (
	headerBytes = 5
	// Past either of these the cache of schemas starts afresh.
	maxCached      = 4096
	maxCachedBytes = 4 << 20
)

// Catalog is the schemas of one source. It is safe for concurrent use.
type Catalog struct {
	store store
	// only stands in for a store: one schema, which has no id. It is the value's,
	// and the key's too if that has the same id or the value has none.
	only text.Decoder

	cache       atomic.Pointer[map[uint32]compiled] // copied to be written
	mu          sync.Mutex
	cachedBytes int
	failed      error
	used        atomic.Bool
}

// compiled is a decoder, or the reason why an id has none.
type compiled struct {
	decode text.Decoder
	err    error
}

func newCatalog(s store) *Catalog {
	c := &Catalog{store: s}
	c.cache.Store(&map[uint32]compiled{})
	return c
}

// Failed reports whether the source has failed, so that no more schemas can be had.
func (c *Catalog) Failed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failed != nil
}

// Used reports whether any key or value has been in the framing.
func (c *Catalog) Used() bool { return c.used.Load() }

// idOf is 0 for what is not framed. A registry gives out no such id, and it is how small integers begin.
func idOf(data []byte) uint32 {
	if len(data) < headerBytes || data[0] != 0 {
		return 0
	}
	return binary.BigEndian.Uint32(data[1:])
}

// Decode implements [decode.Payloads].
func (c *Catalog) Decode(dst, key, value []byte) (p decode.Payload, err error) {
	keyID, valueID := idOf(key), idOf(value)
	if c.only != nil && valueID != 0 && keyID != valueID {
		keyID = 0
	}
	if keyID == 0 && valueID == 0 {
		return decode.Payload{JSON: dst}, nil
	} else if !c.used.Load() {
		c.used.Store(true)
	}
	var keyAt, valueAt int
	out, keyEnd := append(dst, '{'), 0
	if keyID != 0 {
		if out, keyAt, p.BadKey, err = c.half(out, "key", keyID, key); p.BadKey == nil {
			keyEnd = len(out) - 1
		}
	}
	if valueID != 0 && err == nil {
		out, valueAt, p.BadValue, err = c.half(out, "value", valueID, value)
	}
	if p.JSON = text.Close(out, '}'); keyAt == 0 && valueAt == 0 {
		p.JSON = p.JSON[:len(dst)]
	}
	if keyAt > 0 {
		p.Key = p.JSON[keyAt:keyEnd]
	}
	if valueAt > 0 {
		p.Value = p.JSON[valueAt : len(p.JSON)-1]
	}
	return p, err
}

// half appends a key's or a value's members and a comma, and says where its text starts; or else why it stays bytes.
func (c *Catalog) half(dst []byte, name string, id uint32, data []byte) (_ []byte, at int, reason, err error) {
	schema, err := c.schema(id)
	if err != nil {
		return dst, 0, nil, err
	} else if schema.err != nil {
		return dst, 0, fmt.Errorf("the %s's schema %d %w", name, id, schema.err), nil
	}
	out := append(append(append(dst, '"'), name...), `_schema_id":`...)
	out = append(append(append(strconv.AppendUint(out, uint64(id), 10), `,"`...), name...), `":`...)
	at = len(out)
	if out, err = schema.decode(out, data[headerBytes:]); err != nil {
		return out[:len(dst)], 0, fmt.Errorf("the %s does not fit schema %d: %w", name, id, err), nil
	}
	return append(out, ','), at, nil, nil
}

// schema fails only if the source does, and then for good.
func (c *Catalog) schema(id uint32) (compiled, error) {
	if c.only != nil {
		return compiled{decode: c.only}, nil
	} else if schema, cached := (*c.cache.Load())[id]; cached {
		return schema, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	cache := *c.cache.Load()
	if schema, cached := cache[id]; cached || c.failed != nil {
		return schema, c.failed
	}
	decoder, size, err := compile(c.store, id)
	if errors.As(err, new(failure)) {
		c.failed = err
		return compiled{}, err
	}
	if c.cachedBytes += size; len(cache) >= maxCached || c.cachedBytes > maxCachedBytes {
		cache, c.cachedBytes = map[uint32]compiled{}, size
	}
	cache = maps.Clone(cache)
	cache[id] = compiled{decoder, err}
	c.cache.Store(&cache)
	return cache[id], nil
}
