package schema

import "reflect"

// GroupKey is what the key of a record of __consumer_offsets says.
type GroupKey struct {
	// Commit means that the record commits an offset of Topic and Partition, or
	// with a null value deletes it.
	Commit    bool
	Group     string
	Topic     string
	Partition int32
	// Kind is set if the record is the one that makes a group, or with a null value
	// ends it: "classic", "consumer", "share" or "streams".
	Kind string
}

// The types of the keys of commits. Both have the same fields, and the same values.
const legacyCommit, commit = 0, 1

func groupKind(id int) string {
	switch id {
	case 2:
		return "classic"
	case 3:
		return "consumer"
	case 11:
		return "share"
	case 17:
		return "streams"
	}
	return ""
}

// CommitName is the part of a key that is the same in all commits of one group
// to one partition. It is nil in any other key.
func CommitName(key []byte) []byte {
	r := reader{in: key}
	if id := r.int16(); id != legacyCommit && id != commit {
		return nil
	}
	return r.in
}

// DecodeGroupKey reads a key. That of a member or an assignment gives the zero value.
func DecodeGroupKey(key []byte) (k GroupKey, err error) {
	d := decoder{reader: reader{in: key}}
	id := d.int16()
	r := Offsets.record(id)
	if r == nil {
		d.fail(unknownType(id))
	} else if k.Commit, k.Kind = id == legacyCommit || id == commit, groupKind(id); k.Commit || k.Kind != "" {
		v := reflect.ValueOf(&k).Elem()
		for i := range r.key.fields {
			d.fill(v.Field(1+i), &r.key.fields[i])
		}
	}
	if d.err != nil {
		return GroupKey{}, d.err
	}
	return k, nil
}

// OffsetCommit is the value of a commit.
type OffsetCommit struct {
	Offset                           int64
	LeaderEpoch                      int32 // −1 if it is not known
	Metadata                         string
	CommitTimestamp, ExpireTimestamp int64
	TopicID                          UUID // zero if it is not known
}

// DecodeOffsetCommit reads the value of a commit.
func DecodeOffsetCommit(value []byte) (c OffsetCommit, err error) {
	d, r := decoder{reader: reader{in: value}}, Offsets.record(commit)
	d.version = d.int16()
	if p := r.value.refuse(r.name, d.version); p != nil {
		d.fail(p)
	}
	v, fields := reflect.ValueOf(&c).Elem(), r.value.fields
	if d.flexible = d.version >= r.value.flexible; d.flexible {
		d.fillStruct(v, fields)
	} else { // no tags follow
		c.LeaderEpoch, c.ExpireTimestamp = -1, -1
		for i := range fields {
			if fields[i].in(d.version) {
				d.fill(v.Field(i), &fields[i])
			}
		}
	}
	if d.err != nil {
		return OffsetCommit{}, d.err
	}
	return c, nil
}
