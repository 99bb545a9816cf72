// Package schema knows the records that Kafka keeps for itself: those of its
// internal topics, and control records. It gives all of them as text, and those
// that KRaft's state is made of as a [Record], which it also writes.
//
// They share one encoding. A message is its fields in order, with no names.
// Numbers are big-endian. A string, byte string or array starts with its
// length: an int16 for a string and an int32 otherwise, or, from the message's
// first "flexible" version on, an unsigned varint of the length plus one. A
// negative length is null. In flexible versions each struct ends with a count
// of tagged fields, each a tag, a size and a value; those that hold their
// default are left out, and those that a reader does not know are skipped.
//
// What names the message depends on the topic:
//
//	offsets, transactions, share   key: int16 type, message; value: int16 version, message
//	metadata, remote               value: varints 1, type and version, message
//	control records                key: int16 version, int16 type; value: int16 version, ...
//
// Every layout is a table of fields, which scripts/schemas derives from Kafka's
// jars. The tables are static data. Every function here is safe for concurrent
// use. A record whose text would pass 32 MiB is refused.
package schema

// Topic names a family of internal records.
type Topic uint8

// The internal topics.
const (
	None         Topic = iota // any other topic
	Offsets                   // __consumer_offsets
	Transactions              // __transaction_state
	Metadata                  // __cluster_metadata, and its snapshots
	Share                     // __share_group_state
	Remote                    // __remote_log_metadata
)

// TopicOf returns the family of records that the named topic holds.
func TopicOf(topicName string) Topic {
	switch topicName {
	case "__consumer_offsets":
		return Offsets
	case "__transaction_state":
		return Transactions
	case "__cluster_metadata":
		return Metadata
	case "__share_group_state":
		return Share
	case "__remote_log_metadata":
		return Remote
	}
	return None
}

// keyed reports whether the topic's records are named by their keys.
func (t Topic) keyed() bool { return t == Offsets || t == Transactions || t == Share }

// record returns the record type with the given id, or nil.
func (t Topic) record(id int) *record {
	var table []record
	switch t {
	case Offsets:
		table = offsetsRecords
	case Transactions:
		table = transactionsRecords
	case Metadata:
		table = metadataRecords
	case Share:
		table = shareRecords
	case Remote:
		table = remoteRecords
	}
	if id < 0 || id >= len(table) || table[id].name == "" {
		return nil
	}
	return &table[id]
}
