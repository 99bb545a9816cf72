package scan

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"

	"logtool/pkg/segment/batch"
)

// Unchecked is how many of a batch's first bytes lie outside its checksum, or are it.
const Unchecked = 21

// Sweep searches a disk for the batches of magic 2 that start from one position up
// to another, both multiples of Page. It gives found those that are Intact, and as
// Torn the headers of others. It lends page each page that starts in no intact batch.
func Sweep(r io.ReaderAt, path string, from, to, size int64, found func(*Item), page func(position int64, data []byte)) error {
	s := New(io.NewSectionReader(r, from, size-from), size-from, Options{Path: path}) // running checksums start at position 0
	defer s.Close()
	s.origin, s.stop = from, to-from
	var it Item
	for at := int64(0); at < s.stop; {
		data := s.peek(at, Page+magicAt)
		if len(data) == 0 {
			break
		}
		if at%Page == 0 {
			page(from+at, data[:min(Page, len(data))])
		}
		rest := Page - int(at%Page)
		skip, ok := nextMagic2(data[:min(len(data), rest+magicAt)])
		if !ok {
			at += int64(rest)
			continue
		}
		at += int64(skip)
		data = s.peek(at, openingSize)
		if it = (Item{Position: from + at, Length: 1, Kind: Torn}); it.Parse(data) == nil && it.LeaderEpoch >= -1 {
			sound, room := plausible(&it.Header), rest-skip
			likely := sound && opens(&it.Header, data)
			if (likely || sound && it.Size <= Page) && it.Size <= min(batch.DefaultMaxBytes, s.size-at) && s.mayParse(at, &it.Header) && s.sumMatches(at, at+it.Size, &it.Header) {
				it.Kind, it.Length = Intact, it.Size
				found(&it)
			} else if it.CRC != 0 && room >= Unchecked && (likely || room < openingSize && it.LeaderEpoch < 1<<16 && it.BaseOffset < 1<<40 && it.Size < 1<<20) { // the next page may be another file's
				found(&it)
			}
		}
		at += it.Length
	}
	return s.err
}

const openingSize = batch.HeaderSize + 24

var codecMagic = map[batch.Codec]string{batch.Gzip: "\x1f\x8b", batch.LZ4: "\x04\x22\x4d\x18", batch.Zstd: "\x28\xb5\x2f\xfd"}

// opens reports whether a batch's records begin as they should. Programs are full of
// plausible headers, each of which would cost a long read.
func opens(h *batch.Header, data []byte) bool {
	data = data[batch.HeaderSize:]
	switch {
	case h.Count == 0:
		return h.Size <= Page
	case h.Codec() == batch.Snappy: // which may have no magic
		return bytes.HasPrefix(data, []byte("\x82SNAPPY")) || int64(h.Count) < 1<<20 && h.MaxTimestamp>>32 > 0 && h.MaxTimestamp>>43 == 0 && h.BaseTimestamp>>43 == 0
	case h.Codec() != batch.None:
		return bytes.HasPrefix(data, []byte(codecMagic[h.Codec()]))
	}
	length, width := binary.Varint(data)
	others := h.Size - batch.HeaderSize - int64(width) - length
	return width > 0 && width < len(data) && length >= 6 && data[width] == 0 && others >= 7*int64(h.Count-1) && (others == 0) == (h.Count == 1) &&
		h.MaxTimestamp >= -1 && h.ProducerEpoch >= -1 && h.BaseSequence >= -1 && h.ProducerID < 1<<56 && h.LeaderEpoch < 1<<24
}

// mayParse follows the records of a large uncompressed batch, which a false one soon ends.
func (s *Scanner) mayParse(pos int64, h *batch.Header) bool {
	if h.Size < fullRead || h.Codec() != batch.None {
		return true
	}
	c := claim{Header: *h, start: pos}
	s.parseRecords(&c)
	return c.complete && c.parsed == pos+h.Size
}

// nextMagic2 is nextHeader for data that is mostly no log. It is several times as
// fast, for passing over old formats, offsets from 2⁵⁶ and lengths past the limit.
func nextMagic2(data []byte) (skip int, found bool) {
	for ; skip+magicAt < len(data); skip++ {
		i := bytes.IndexByte(data[skip+magicAt:], 2)
		if i < 0 {
			break
		}
		if skip += i; data[skip] == 0 && be.Uint32(data[skip+8:])-(batch.HeaderSize-12) < batch.DefaultMaxBytes {
			return skip, true
		}
	}
	return 0, false
}

var zeroPage [Page]byte

// Splice finds the last place, from first on in steps of a Page, at which a batch
// that begins as head and ends as tail has head's checksum. Both have its size.
// That costs one pass, since sum(AB) = sum(A)·x^(8·|B|) + sum(B).
func Splice(head, tail []byte, first int) (at int, found bool) {
	p := prefixSums{table: crc32.MakeTable(crc32.Castagnoli)}
	var ofHead, ofTail uint32
	var differences []uint32
	at = Unchecked
	for next := first; next < len(head); at, next = next, next+Page {
		ofHead, ofTail = crc32.Update(ofHead, p.table, head[at:next]), crc32.Update(ofTail, p.table, tail[at:next])
		differences = append(differences, ofHead^ofTail)
	}
	want := be.Uint32(head[magicAt+1:]) ^ crc32.Update(ofTail, p.table, tail[at:])
	power, step := uint32(1<<31), len(head)-at
	for i := len(differences) - 1; i >= 0; i, at, step = i-1, at-Page, Page {
		if power = ^crc32.Update(^power, p.table, zeroPage[:step]); p.multiply(power, differences[i]) == want {
			return at, true
		}
	}
	return 0, false
}
