package erase

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// Matcher is the conditions on what a record holds.
type Matcher interface {
	Matches(*batch.Record) bool
	Within([]byte) bool
}

// Selection is the records that meet all of its conditions, in one partition.
// It is not safe for concurrent use.
type Selection struct {
	Source   source.Tree
	Matcher  Matcher            // nil for any content
	Offsets  []checkpoint.Range // nil for any offset
	MaxBytes int64

	sieve batch.Sieve
}

// maxListed bounds the offsets that are listed for one file.
const maxListed = 10_000

// Found is what a file holds of a selection.
type Found struct {
	File
	Records int64   // in whole batches
	Offsets []int64 // of the first of those
	Legacy  bool    // some are in messages of magic 0 or 1
	Marker  bool    // a selected offset is a control record's, which stays
	// Damaged are the ranges that do not read as batches, and show a match all the
	// same. Unread counts the bytes of those that show none, and may yet hold one.
	Damaged []checkpoint.Range
	Unread  int64
}

// Holds reports whether the file is known to hold any of the selection.
func (f *Found) Holds() bool { return f.Records > 0 || len(f.Damaged) > 0 }

func (s *Selection) reaches(first, last int64) bool {
	return s.Offsets == nil || slices.ContainsFunc(s.Offsets, func(r checkpoint.Range) bool { return r.First <= last && first <= r.Last })
}

func (s *Selection) takes(r *batch.Record) bool {
	return s.reaches(r.Offset, r.Offset) && (s.Matcher == nil || s.Matcher.Matches(r))
}

// sift gives the sieve a batch, and lists the offsets that are to go.
func (s *Selection) sift(it *scan.Item, load func(position, length int64) ([]byte, error)) (offsets []int64, err error) {
	if it.Attributes.Has(batch.Control) || !s.reaches(it.BaseOffset, it.LastOffset) {
		return nil, nil
	}
	data, err := load(it.Position, it.Length)
	if err != nil {
		return nil, err
	}
	s.sieve.MaxBytes = s.MaxBytes
	_, err = s.sieve.Sift(data, func(r *batch.Record) bool {
		taken := s.takes(r)
		if taken {
			offsets = append(offsets, r.Offset)
		}
		return !taken
	})
	return offsets, err
}

// open scans every batch of a file whose checksum holds, whether it is the log's or not.
func (s *Selection) open(ctx context.Context, path string, use func(*scan.Scanner, io.ReaderAt) error) error {
	f, size, err := s.Source.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	r := source.Cancellable(ctx, f)
	scanner := scan.New(r, size, scan.Options{Path: path, Base: scan.UnknownBase, MaxBytes: s.MaxBytes})
	defer scanner.Close()
	return errors.Join(use(scanner, r), scanner.Err())
}

// Search reads a file.
func (s *Selection) Search(ctx context.Context, file File) (Found, error) {
	found, last := Found{File: file}, int64(math.MaxInt64)
	if file.Ceiling > 0 {
		last = file.Ceiling - 1
	}
	if file.Irregular || !s.reaches(file.Base, last) {
		return found, nil
	}
	err := s.open(ctx, file.Path, func(scanner *scan.Scanner, r io.ReaderAt) error {
		var damage []scan.Item // since the last whole batch
		next := file.Base
		settle := func(last int64) (err error) {
			for i := 0; i < len(damage) && err == nil; i++ {
				if file.Kind != Segment || s.reaches(next, last) {
					err = s.searchDamage(&found, r, &damage[i])
				}
			}
			damage = damage[:0]
			return err
		}
		for scanner.Next() {
			it := scanner.Item()
			if it.Kind == scan.Zeros {
				continue
			} else if it.Kind != scan.Intact {
				damage = append(damage, *it)
				continue
			}
			offsets, err := s.sift(it, scanner.Load)
			if scanner.Err() != nil {
				break // open reports it
			} else if errors.Is(err, batch.ErrTooLarge) {
				return segfile.DecodeError(file.Path, it, err)
			} else if err != nil {
				damage = append(damage, *it)
				continue
			}
			found.add(it, offsets)
			found.Marker = found.Marker || it.Attributes.Has(batch.Control) && s.Matcher == nil && s.reaches(it.BaseOffset, it.LastOffset)
			if err := settle(it.BaseOffset - 1); err != nil {
				return err
			}
			next = it.LastOffset + 1
		}
		return settle(last)
	})
	return found, err
}

func (f *Found) add(it *scan.Item, offsets []int64) {
	f.Records, f.Legacy = f.Records+int64(len(offsets)), f.Legacy || it.Magic < 2 && len(offsets) > 0
	f.Offsets = append(f.Offsets, offsets[:min(len(offsets), maxListed-len(f.Offsets))]...)
}

// Damage is read in pieces that overlap by more than any likely match.
const piece, overlap = 8 << 20, 64 << 10

// searchDamage looks at a range as a batch, as far as it parses, and as plain bytes.
func (s *Selection) searchDamage(found *Found, r io.ReaderAt, it *scan.Item) error {
	for at := it.Position; at < it.End(); at += piece {
		data, err := source.ReadRange(r, found.Path, at, min(piece+overlap, it.End()-at))
		if err != nil {
			return err
		}
		claims := it.Size > 0 && s.reaches(it.BaseOffset, it.LastOffset)
		if s.Matcher == nil && claims || s.Matcher != nil && s.Matcher.Within(data) || at == it.Position && claims && s.parses(data, it.Magic) {
			found.Damaged = append(found.Damaged, checkpoint.Range{First: it.Position, Last: it.End() - 1})
			return nil
		}
	}
	found.Unread += it.Length
	return nil
}

// parses reports whether what there is of a batch gives a selected record.
func (s *Selection) parses(data []byte, magic int8) bool {
	if magic == 2 && len(data) >= batch.HeaderSize {
		data = bytes.Clone(data)
		binary.BigEndian.PutUint32(data[8:], uint32(len(data)-12))
	}
	d := batch.Decoder{MaxBytes: s.MaxBytes, Lenient: true}
	for _ = d.Reset(data); d.Next(); { // a failure ends the records
		if s.takes(d.Record()) {
			return true
		}
	}
	return false
}
