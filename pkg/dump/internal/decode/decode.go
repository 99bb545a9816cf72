// Package decode gives the meaning of a record's bytes as JSON. An encoding is
// one Decoder.
package decode

import (
	"fmt"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/schema"
)

// Decoder appends a record as one JSON object. On error it returns dst unchanged.
// It is safe for concurrent use.
type Decoder func(dst, key, value []byte) ([]byte, error)

// Set is the decoders of one log. A nil one leaves its records as they are.
type Set struct {
	Data, Control Decoder
	Payloads      Payloads // for data, if there is no Data
}

var named = map[string]Decoder{
	"offsets": kafkas(schema.Offsets), "transactions": kafkas(schema.Transactions),
	"metadata": kafkas(schema.Metadata), "share": kafkas(schema.Share), "remote": kafkas(schema.Remote),
}

func kafkas(t schema.Topic) Decoder {
	if t == schema.None {
		return nil
	}
	return func(dst, key, value []byte) ([]byte, error) { return schema.AppendJSON(dst, t, key, value) }
}

// Check refuses a name that For does not know.
func Check(name string) error {
	if named[name] == nil && name != "auto" && name != "none" {
		return fmt.Errorf("%q is not a decoder: use auto, none, offsets, transactions, metadata, share or remote", name)
	}
	return nil
}

// For gives the decoders that a name stands for in the log at place.
func For(name string, place layout.Partition) Set {
	switch {
	case name == "none":
		return Set{}
	case name != "auto":
		return Set{Data: named[name], Control: schema.AppendControlJSON}
	case layout.IsKRaftSnapshot(place.File):
		return For("metadata", place)
	}
	return Set{Data: kafkas(schema.TopicOf(place.Topic)), Control: schema.AppendControlJSON}
}
