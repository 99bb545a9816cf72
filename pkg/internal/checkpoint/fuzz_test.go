package checkpoint

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	be        = binary.BigEndian
	javaSpace = regexp.MustCompile(`[ \t\v\f\r\n]+`)
)

func withSnapshotSum(data []byte) []byte {
	be.PutUint32(data[2:], crc32.Checksum(data[6:], crc32.MakeTable(crc32.Castagnoli)))
	return data
}

func snapshotOf(producers ...Producer) []byte {
	data := be.AppendUint32([]byte{0, 1, 0, 0, 0, 0}, uint32(len(producers)))
	for _, p := range producers {
		data = be.AppendUint32(be.AppendUint16(be.AppendUint64(data, uint64(p.ID)), uint16(p.Epoch)), uint32(p.LastSequence))
		data = be.AppendUint64(be.AppendUint32(be.AppendUint64(data, uint64(p.LastOffset)), uint32(p.OffsetDelta)), uint64(p.Timestamp))
		data = be.AppendUint64(be.AppendUint32(data, uint32(p.CoordinatorEpoch)), uint64(p.TransactionStart))
	}
	return withSnapshotSum(data)
}

// A snapshot that parses is written back the same, and fails with a bit flipped.
func FuzzSnapshot(f *testing.F) {
	f.Add(snapshotOf(), uint(0))
	f.Add(snapshotOf(Producer{1, 2, 3, 4, 5, 6, 7, -1}, Producer{ID: 9}), uint(200))
	f.Add([]byte("\x00\x01\x00\x00\x00\x00\x7f\xff\xff\xff"), uint(0))
	f.Fuzz(func(t *testing.T, data []byte, bit uint) {
		if data = bytes.Clone(data); len(data) >= 6 {
			withSnapshotSum(data)
		}
		producers, err := ParseSnapshot(data)
		if err != nil {
			return
		}
		if again := snapshotOf(producers...); !bytes.HasPrefix(data[6:], again[6:]) {
			t.Fatalf("%v is written back as %x", producers, again)
		}
		data[bit/8%uint(len(data))] ^= 1 << (bit % 8)
		if _, err := ParseSnapshot(data); err == nil {
			t.Fatalf("flipping bit %d goes unnoticed", bit)
		}
	})
}

// brokerReads reports whether a broker takes the file as so many lines of so many
// fields. It splits as Java does, so that leading space makes an empty field.
func brokerReads(data []byte, entries, fields int) bool {
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if len(lines) < 2 {
		return entries == 0
	}
	count, err := strconv.Atoi(lines[1])
	return err == nil && count == entries && len(lines) == 2+entries && !slices.ContainsFunc(lines[2:], func(line string) bool {
		return len(javaSpace.Split(strings.TrimRight(line, " \t\v\f"), -1)) != fields
	})
}

// What passes, a broker reads; and the lines kept of any file make a sound one.
func FuzzText(f *testing.F) {
	for _, seed := range []string{"", "0\n2\norders 0 17\na.b-c 12 0\n", "0\r\n1\r\norders\t3  99 \r\n", "0\n2\n0 0\n3 120\n", "0\n2\nt 0 12\nt 1 3", "\x00\x00", "version: 0\ntopic_id: AAAAAAAAAAAAAAAAAAAAAQ"} {
		f.Add([]byte(seed), int64(5))
	}
	f.Fuzz(func(t *testing.T, data []byte, to int64) {
		epochs, err := ParseEpochs(data)
		if err == nil && !brokerReads(data, len(epochs), 2) {
			t.Fatalf("a broker would not read %v", epochs)
		}
		if again, err := ParseEpochs(FormatEpochs(epochs)); err != nil || !slices.Equal(again, epochs) {
			t.Fatalf("%v comes back as %v, %v", epochs, again, err)
		}
		if id, err := ParseTopicID(data); err == nil {
			if again, err := ParseTopicID(FormatTopicID(id)); err != nil || again != id {
				t.Fatalf("%s comes back as %s, %v", id, again, err)
			}
		}
		lines, err := ParseOffsets(data)
		if again, err := ParseOffsets(FormatOffsets(lines)); err != nil || !slices.Equal(again, lines) {
			t.Fatalf("%v comes back as %v, %v", lines, again, err)
		}
		if err != nil || len(lines) == 0 {
			return
		}
		if !brokerReads(data, len(lines), 3) {
			t.Fatalf("a broker would not read %v", lines)
		}
		for i := range lines {
			if lines[i].Partition == lines[0].Partition {
				lines[i].Offset = to
			}
		}
		if got, err := ParseOffsets(SetOffset(data, lines[0])); err != nil || !slices.Equal(got, lines) {
			t.Fatalf("SetOffset gives %v, %v; want %v", got, err, lines)
		}
	})
}

// The lines kept of any ledger make a sound one, and a sound one that is cut vouches for no other range.
func FuzzLedger(f *testing.F) {
	f.Add(FormatLedger([]Decision{{Gap, Range{10, 19}}, {Tail, Range{300, math.MaxInt64}}, {Vouched, Range{0, 125}}}), uint(50))
	f.Add([]byte("0\n9223372036854775807\ngap -1 +2\r\n"), uint(3))
	f.Fuzz(func(t *testing.T, data []byte, cut uint) {
		decisions, err := ParseLedger(data)
		if err == nil && !brokerReads(data, len(decisions), 3) {
			t.Fatalf("%v is not what the lines say", decisions)
		}
		sound := FormatLedger(decisions)
		again, err := ParseLedger(sound)
		if ascii := !bytes.ContainsFunc(sound, func(r rune) bool { return r > 127 }); ascii && err != nil || !slices.Equal(again, decisions) {
			t.Fatalf("%v comes back as %v, %v", decisions, again, err)
		}
		if part, err := ParseLedger(sound[:cut%uint(len(sound))]); err != nil && !slices.Equal(part, decisions[:len(part)]) {
			t.Fatalf("%v is cut to %v", decisions, part)
		}
	})
}

// What passes begins with a JSON object, and its epoch and voters are written back the same.
func FuzzQuorum(f *testing.F) {
	f.Add(FormatQuorum(7, nil))
	f.Add(FormatQuorum(math.MaxInt32, []int32{1, 2, 3}))
	f.Add([]byte("{\"data_version\":0,\"currentVoters\":[null]}\nmore"))
	f.Fuzz(func(t *testing.T, data []byte) {
		q, err := ParseQuorum(data)
		if err != nil {
			return
		}
		var object map[string]json.RawMessage
		if err := json.NewDecoder(bytes.NewReader(data)).Decode(&object); err != nil || len(object) == 0 || q.Version == nil {
			t.Fatalf("it passes as %+v: %v", q, err)
		}
		var voters []int32
		for _, v := range q.Voters {
			voters = append(voters, v.ID)
		}
		if again, err := ParseQuorum(FormatQuorum(q.Epoch, voters)); err != nil || again.Epoch != q.Epoch || !slices.Equal(again.Voters, q.Voters) {
			t.Fatalf("%+v comes back as %+v, %v", q, again, err)
		}
	})
}

// Graylog's offset is what Java makes of the first line, trimmed.
func FuzzReadOffset(f *testing.F) {
	for _, seed := range []string{"", "1234", " +7\x00\r\nmore", "-9223372036854775808", "9223372036854775808", "\x00\x00"} {
		f.Add([]byte(seed))
	}
	number := regexp.MustCompile(`^[\x00-\x09\x0b- ]*([-+]?\d+)[\x00-\x09\x0b- ]*(\n|$)`)
	f.Fuzz(func(t *testing.T, data []byte) {
		want, sound := big.NewInt(math.MinInt64), len(data) == 0
		if match := number.FindSubmatch(data); match != nil {
			want.SetString(string(match[1]), 10)
			sound = want.IsInt64()
		}
		got, err := ParseReadOffset(data)
		if (err == nil) != sound || sound && got != want.Int64() {
			t.Fatalf("got %d, %v; want %v, %v", got, err, want, sound)
		}
		if again, err := ParseReadOffset(FormatReadOffset(got)); again != got || err != nil {
			t.Fatalf("%d comes back as %d, %v", got, again, err)
		}
	})
}
