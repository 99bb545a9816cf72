package schema

import (
	"errors"
	"fmt"
	"math"
)

// AppendJSON appends a record of topic t as one compact JSON object:
//
//	{"type":"OffsetCommit","version":3,"key":{...},"value":{...}}
//
// Fields have Kafka's names. UUIDs and byte strings are in base64, and a tagged
// field that holds its default is left out. Metadata and remote records have no
// "key". A tombstone (a nil value) has no "version", and its "value" is null.
//
// On error it returns dst unchanged.
func AppendJSON(dst []byte, t Topic, key, value []byte) ([]byte, error) {
	d := newDecoder(dst)
	switch {
	case t.keyed():
		d.keyedJSON(t, key, value)
	case t == Metadata || t == Remote:
		d.framedJSON(t, value)
	default:
		return dst, errors.New("the topic is not one of Kafka's own")
	}
	return d.finish(dst)
}

// finish closes the object that open began.
func (d *decoder) finish(dst []byte) ([]byte, error) {
	if d.err != nil {
		return dst, d.err
	}
	return append(d.out, '}'), nil
}

func (d *decoder) open(name string) {
	d.text(`{"type":"`)
	d.text(name)
	d.text(`"`)
}

// knownVersion writes the version, which m must have.
func (d *decoder) knownVersion(name string, m *message, version int) {
	if p := m.refuse(name, version); p != nil {
		d.fail(p)
	}
	d.text(`,"version":`)
	d.number(int64(version))
}

// refuse returns a problem unless m has the version.
func (m *message) refuse(name string, version int) *problem {
	if version < 0 || version > m.latest {
		return &problem{note: fmt.Sprintf("version %d of %s is unknown to this version", version, name)}
	}
	return nil
}

func unknownType(id int) *problem {
	return &problem{fmt.Sprintf("record type %d is unknown to this version", id),
		fmt.Sprintf("org.apache.kafka.common.errors.UnsupportedVersionException: Unknown metadata id %d", id)}
}

func (d *decoder) keyedJSON(t Topic, key, value []byte) {
	if len(key) < 2 {
		d.fail(&problem{note: "the record has no key to name its type"})
		return
	}
	d.in = key
	id := d.int16()
	r := t.record(id)
	if r == nil {
		d.fail(unknownType(id))
		return
	}
	d.open(r.name)
	version := 0
	if value != nil {
		d.in = value
		version = d.int16()
		d.knownVersion(r.name, &r.value, version)
	}
	if d.err != nil {
		return
	}
	d.in = key[2:]
	d.text(`,"key":`)
	d.message(&r.key, 0)
	d.text(`,"value":`)
	if value == nil || d.err != nil {
		d.text("null")
		return
	}
	d.in = value[2:]
	d.message(&r.value, version)
}

func (d *decoder) framedJSON(t Topic, value []byte) {
	if len(value) == 0 {
		d.fail(&problem{note: "the record has no value"})
		return
	}
	r, id, version := d.frame(t, value)
	if d.err != nil {
		return
	}
	d.open(r.name)
	d.knownVersion(r.name, &r.value, version)
	d.text(`,"value":`)
	d.framedMessage(r, id, version)
}

// frame reads what precedes the message of a metadata or remote record.
func (d *decoder) frame(t Topic, value []byte) (r *record, id, version int) {
	d.in = value
	if frame := d.frameNumber("frame version"); frame != 1 && d.err == nil {
		kafka := fmt.Sprintf("Could not deserialize metadata record due to unknown frame version %d"+
			"(only frame version 1 is supported)", frame)
		if frame == 0 {
			kafka = "Could not deserialize metadata record with frame version 0. Note that upgrades " +
				"from the preview release of KRaft in 2.8 to newer versions are not supported."
		}
		d.fail(&problem{fmt.Sprintf("frame version %d is unknown to this version", frame), kafka})
	}
	id, version = d.frameNumber("type"), d.frameNumber("version")
	if r = t.record(id); r == nil {
		d.fail(unknownType(id))
	}
	return r, id, version
}

func (d *decoder) frameNumber(what string) int {
	if d.err != nil {
		return 0
	}
	n := d.uvarint()
	if d.err != nil {
		d.err = &problem{d.err.note, "Error while reading " + what}
	} else if n > math.MaxInt16 {
		d.fail(&problem{fmt.Sprintf("the record's %s, %d, is out of range", what, n), "Value for " + what + " was too large."})
	}
	return int(int16(n))
}

// framedMessage decodes the message after a frame, which must fill the value.
func (d *decoder) framedMessage(r *record, id, version int) {
	d.message(&r.value, version)
	d.endFrame(id)
}

func (d *decoder) endFrame(id int) {
	if d.err != nil {
		d.err = &problem{d.err.note, fmt.Sprintf("Failed to deserialize record with type %d", id)}
	} else if n := len(d.in); n > 0 {
		d.fail(&problem{fmt.Sprintf("the record goes on for %d byte(s) after its last field", n),
			fmt.Sprintf("Found %d byte(s) of garbage after %d", n, id)})
	}
}
