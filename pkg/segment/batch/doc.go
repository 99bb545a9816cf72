// Package batch reads and writes Kafka's record batches.
//
// It reads magic 0, 1 and 2 and writes magic 2, under every codec. Integers are
// big-endian. A batch of magic 2 is:
//
//	position  size  field
//	0         8     base offset
//	8         4     length of the rest
//	12        4     leader epoch
//	16        1     magic
//	17        4     CRC-32C of all from position 21 on
//	21        2     attributes
//	23        4     last offset delta
//	27        8     base timestamp
//	35        8     max timestamp
//	43        8     producer id
//	51        2     producer epoch
//	53        4     base sequence
//	57        4     record count
//	61              records, compressed as one
//
// The first four fields lie outside the checksum, so a broker can assign
// offsets and epochs without touching it, and damage to them goes unnoticed.
//
// A message of magic 0 or 1 is treated as a batch too:
//
//	position  size  field
//	0         8     offset
//	8         4     length of the rest
//	12        4     CRC-32 (IEEE) of all from position 16 on
//	16        1     magic
//	17        1     attributes
//	18        8     timestamp (magic 1 only)
//	18 or 26        key and value, each with an int32 length
//
// A compressed message's value holds more messages, and it carries the offset
// of the last of them.
package batch
