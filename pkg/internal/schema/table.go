package schema

import "math"

// A record is one type of record in an internal topic.
type record struct {
	name       string
	key, value message
}

// A message is the layout of a key or value, in versions 0 to latest.
type message struct {
	latest   int
	flexible int // the first flexible version, or never
	fields   []field
}

const never = math.MaxInt

// maxFields bounds the fields of one struct. The generator enforces it.
const maxFields = 24

type field struct {
	name     string
	kind     kind // of the value, or of an array's elements
	array    bool
	nullable bool
	tagged   bool
	tag      uint8
	since    uint8   // the first version that has the field
	before   uint8   // the first version that has dropped it, or 0
	unset    string  // the default in JSON, for a field that can be absent
	fields   []field // of a struct
}

func (f *field) in(version int) bool {
	return version >= int(f.since) && (f.before == 0 || version < int(f.before))
}

type kind uint8

const (
	kindBool kind = iota
	kindInt8
	kindInt16
	kindInt32
	kindInt64
	kindUint16
	kindUint32
	kindFloat64
	kindUUID
	kindString
	kindBytes
	kindStruct

	kindTxnState     // an int8, shown by name
	kindProtocol     // a string that says how to read the next two kinds
	kindSubscription // bytes that hold a message, in a group of consumers
	kindAssignment   // likewise
)
