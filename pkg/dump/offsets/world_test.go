package offsets_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"logtool/pkg/dump/offsets"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/segment/batch"
)

var be = binary.BigEndian

func text(to []byte, s string) []byte { return append(be.AppendUint16(to, uint16(len(s))), s...) }

// step is one word of a script: a batch of group g, at a time that is its place in the script.
//
//	a=5     commit offset 5 of topic a     a=5/7  the same in producer 7's transaction
//	a=-     its tombstone                  old=5  as Kafka 0.8 wrote it
//	+7 -7   commit or abort producer 7     new=5  in a version that nobody knows
//	#2 #2-  a group's record of type 2, and its tombstone
//	_       an offset that is gone         ^      a new leader
//
// A "!" before it flips a bit, and "@N" after it gives another time.
func step(t *testing.T, word string, offset int64, epoch int32) []byte {
	word, damaged := strings.CutPrefix(word, "!")
	word, at, timed := strings.Cut(word, "@")
	number := func(s string) (n int64) {
		_, err := fmt.Sscanf(s, "%d", &n)
		fixture.Must(t, err)
		return n
	}
	b := batch.New(offset, batch.None, batch.Record{})
	r := &b.Records[0]
	switch topic, value, _ := strings.Cut(word, "="); word[0] {
	case '+':
		b = fixture.Marker(number(word[1:]), offset, batch.Commit)
	case '-':
		b = fixture.Marker(number(word[1:]), offset, batch.Abort)
	case '#':
		if r.Key = text(be.AppendUint16(nil, uint16(number(word[1:]))), "g"); !strings.HasSuffix(word, "-") {
			r.Value = []byte{0, 0}
		}
	default:
		r.Key = be.AppendUint32(text(text([]byte{0, 1}, "g"), topic), 0)
		if value == "-" {
			break
		}
		r.Value = be.AppendUint64(text(be.AppendUint32(be.AppendUint64([]byte{0, 3}, uint64(number(value))), 0), ""), 0)
		switch topic {
		case "old":
			r.Key[1], r.Value = 0, be.AppendUint64(text(be.AppendUint64([]byte{0, 0}, uint64(number(value))), ""), 0)
		case "new":
			r.Value[1] = 99
		}
		if _, producer, is := strings.Cut(value, "/"); is {
			b.Attributes, b.ProducerID, b.ProducerEpoch, b.BaseSequence = batch.Transactional, number(producer), 0, 0
		}
	}
	if b.LeaderEpoch, b.Records[0].Timestamp = epoch, fixture.Epoch+offset; timed {
		b.Records[0].Timestamp = fixture.Epoch + number(at)
	}
	data := fixture.Encode(t, b)
	if damaged {
		data[len(data)-2] ^= 1
	}
	return data
}

// replica writes a partition of __consumer_offsets from a script.
func replica(t *testing.T, script string) string {
	dir := filepath.Join(t.TempDir(), "__consumer_offsets-3")
	fixture.Must(t, os.Mkdir(dir, 0o755))
	var log []byte
	var offset int64
	var epoch int32
	for word := range strings.FieldsSeq(script) {
		if word == "^" {
			epoch++
			continue
		} else if word != "_" {
			log = append(log, step(t, word, offset, epoch)...)
		}
		offset++
	}
	fixture.Write(t, filepath.Join(dir, "00000000000000000000.log"), log)
	return dir
}

// told is a result in short: each kind and offset, with "?" for a doubtful one and "~" for a pending one.
func told(r *offsets.Result) string {
	var words []string
	for _, g := range r.Groups {
		if g.Kind != "simple" {
			words = append(words, g.Kind)
		}
		for _, o := range g.Offsets {
			words = append(words, fmt.Sprintf("%s=%d%s", o.Topic, o.Offset, map[bool]string{true: "?"}[o.Doubtful]))
		}
		for _, o := range g.Pending {
			words = append(words, fmt.Sprintf("%s~%d", o.Topic, o.Offset))
		}
	}
	return strings.Join(words, " ")
}
