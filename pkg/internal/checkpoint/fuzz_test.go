package checkpoint

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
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
