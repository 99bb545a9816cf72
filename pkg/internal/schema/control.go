package schema

import "fmt"

// controls lists the control records by type.
var controls = [...]struct {
	name  string
	label string // what precedes the value in Kafka's dump
	value *message
}{
	{"ABORT", " endTxnMarker: ABORT coordinatorEpoch: ", &endTxnMarker},
	{"COMMIT", " endTxnMarker: COMMIT coordinatorEpoch: ", &endTxnMarker},
	{"LEADER_CHANGE", " LeaderChange: ", &leaderChangeMessage},
	{"SNAPSHOT_HEADER", " SnapshotHeader ", &snapshotHeaderRecord},
	{"SNAPSHOT_FOOTER", " SnapshotFooter ", &snapshotFooterRecord},
	{"KRAFT_VERSION", " KRaftVersion ", &kRaftVersionRecord},
	{"KRAFT_VOTERS", " KRaftVoters ", &votersRecord},
}

// AppendControlJSON appends a control record in the form of [AppendJSON], with
// no "key". Its "type" is ABORT, COMMIT, LEADER_CHANGE, SNAPSHOT_HEADER,
// SNAPSHOT_FOOTER, KRAFT_VERSION or KRAFT_VOTERS.
//
// On error it returns dst unchanged.
func AppendControlJSON(dst, key, value []byte) ([]byte, error) {
	d := newDecoder(dst)
	id, known := d.controlType(key)
	if d.err != nil {
		return dst, d.err
	}
	if !known {
		return dst, fmt.Errorf("control record type %d is unknown to this version", id)
	}
	c := &controls[id]
	version := d.controlVersion(c.value, value)
	d.open(c.name)
	d.knownVersion(c.name, c.value, version)
	d.text(`,"value":`)
	d.message(c.value, version)
	return d.finish(dst)
}

// AppendDumpControl appends what Kafka's dump tool prints of a control record.
// Where that tool would stop, it returns dst unchanged and an error.
func AppendDumpControl(dst, key, value []byte) ([]byte, error) {
	d := newDecoder(dst)
	id, known := d.controlType(key)
	if d.err != nil {
		return dst, d.err
	}
	if !known {
		return fmt.Appendf(dst, " controlType: UNKNOWN(%d)", id), nil
	}
	c := &controls[id]
	version := d.controlVersion(c.value, value)
	d.text(c.label)
	switch {
	case c.value != &endTxnMarker:
		// Kafka reads version 0, and prints the version that the value names.
		d.shown = version
		d.message(c.value, 0)
	case version < 0:
		return dst, fmt.Errorf("the transaction marker's version is %d", version)
	default:
		d.number(int64(int32(d.uint(4))))
	}
	if d.err != nil {
		return dst, d.err
	}
	return d.out, nil
}

func (d *decoder) controlType(key []byte) (id int, known bool) {
	d.in = key
	version, id := d.int16(), d.int16()
	if d.err != nil || version < 0 {
		d.err = &problem{note: "the control record's key is malformed"}
	}
	return id, id >= 0 && id < len(controls)
}

// controlVersion returns the version that starts value, and turns to the
// message. Only in a transaction marker is that version not its first field.
func (d *decoder) controlVersion(m *message, value []byte) int {
	d.in = value
	version := d.int16()
	if m != &endTxnMarker && d.err == nil {
		d.in = value
	}
	return version
}
