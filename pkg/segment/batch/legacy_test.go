package batch

import (
	"slices"
	"strings"
	"testing"
)

func wrapper(magic int8, attributes Attributes, set ...[]byte) []byte {
	return message(magic, attributes, Record{Offset: 12, Timestamp: 99, Value: packed(Codec(attributes&codecMask), slices.Concat(set...))})
}

func TestWrappedMessages(t *testing.T) {
	pair := func(first, stamp1, stamp2 int64) []Record {
		return []Record{{Offset: first, Timestamp: stamp1, Key: []byte{}}, {Offset: first + 2, Timestamp: stamp2, Value: []byte("v")}}
	}
	for _, c := range []struct {
		magic        int8
		flags        Attributes
		stored, want []Record
	}{
		{0, 0, pair(10, 0, 0), pair(10, -1, -1)},
		{1, 0, pair(0, 5, 6), pair(10, 5, 6)},
		{1, LogAppendTime, pair(0, 5, 6), pair(10, 99, 99)},
	} {
		for _, codec := range codecs[1:4] {
			data := wrapper(c.magic, c.flags|Attributes(codec), message(c.magic, 0, c.stored[0]), message(c.magic, 0, c.stored[1]))
			if c.magic == 0 && codec == LZ4 {
				data[26+6]++ // Kafka's header checksum was wrong
			}
			got := must(new(Decoder).Decode(data))
			if sameRecords(t, got.Records, c.want); got.BaseOffset != 10 || got.LastOffset != 12 || got.Count != 2 {
				t.Errorf("magic %d, %s: %+v", c.magic, codec, got.Header)
			}
		}
	}
}

func TestBadWrappers(t *testing.T) {
	const gzip = Attributes(Gzip)
	one := message(1, 0, Record{Value: []byte("v")})
	flipped := append(slices.Clone(one[:len(one)-1]), 'w')
	for _, c := range []struct {
		data    []byte
		says    string
		lenient bool
	}{
		{wrapper(1, gzip, wrapper(1, gzip, one)), "another compressed", false},
		{wrapper(0, gzip, one), "wraps one of magic 1", false},
		{wrapper(1, gzip), "no messages", false},
		{wrapper(1, gzip, one, one[:30]), "cut short", true},
		{wrapper(1, gzip, flipped), "checksum", true},
		{sealed(append(slices.Clone(one), 0)), "fields", true},
	} {
		if err := new(Decoder).Check(c.data); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %q", err, c.says)
		}
		if _, err := (&Decoder{Lenient: true}).Decode(c.data); (err == nil) != c.lenient {
			t.Errorf("%s, leniently: %v", c.says, err)
		}
	}
}
