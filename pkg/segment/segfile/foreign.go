package segfile

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/scan"
)

// HasSidecars reports whether a directory holds any file that only Kafka writes.
func HasSidecars(l *layout.Listing) bool {
	for _, e := range l.Entries {
		_, suffix, numbered := layout.Parse(e.Name)
		if numbered && (suffix == layout.Index || suffix == layout.TimeIndex || suffix == layout.TxnIndex || suffix == layout.Snapshot) {
			return true
		}
	}
	return l.Has(checkpoint.EpochFile) || l.Has(checkpoint.TopicIDFile)
}

// Foreign says why a file without one intact batch, all of which is the damaged
// item, must not be taken for a torn Kafka log; "" if it may. amongKafka tells
// whether its directory holds anything else of Kafka's.
func Foreign(r io.ReaderAt, ref Ref, damage *scan.Item, amongKafka bool) (string, error) {
	head, err := source.ReadRange(r, ref.Path, 0, min(damage.Length, 17))
	if err != nil {
		return "", err
	}
	if future, err := futureMagic(r, ref, damage.Length); future || err != nil {
		return "every batch has a magic above 2: a newer Kafka wrote it", err
	}
	if amongKafka || damage.Kind == scan.Zeros || damage.Size > 0 || damage.Kind == scan.Torn && beginsHeader(head, ref.Base) {
		return "", nil
	}
	return "nothing in it or beside it is Kafka's", nil
}

func beginsHeader(head []byte, base int64) bool {
	if len(head) < 8 {
		return bytes.HasPrefix(binary.BigEndian.AppendUint64(nil, uint64(max(base, 0))), head[:min(len(head), 4)])
	}
	offset := int64(binary.BigEndian.Uint64(head))
	return offset >= max(base, 0) && (offset-base <= math.MaxInt32 || base == scan.UnknownBase && offset < 1<<48)
}

// futureMagic follows the offset, length and magic that all formats share.
func futureMagic(r io.ReaderAt, ref Ref, size int64) (bool, error) {
	const enough = 1024
	position := int64(0)
	for n := 0; position < size && n < enough; n++ {
		head, err := source.ReadRange(r, ref.Path, position, 17)
		if err != nil || len(head) < 17 {
			return false, err
		}
		length := int64(int32(binary.BigEndian.Uint32(head[8:])))
		if !beginsHeader(head, ref.Base) || length < 5 || int8(head[16]) <= 2 {
			return false, nil
		}
		position += 12 + length
	}
	return position <= size, nil
}
