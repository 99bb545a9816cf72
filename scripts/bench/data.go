//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
)

const (
	valueBytes  = 256
	firstTime   = 1_767_225_600_000
	topicIDFile = "version: 0\ntopic_id: AAAAAAAAAAAAAAAAAAAAZA"
)

var words = []string{"order", "paid", "shipped", "refund", "cart", "stock", "price", "total", "item", "user"}

// appendValue appends a JSON object of exactly valueBytes.
func appendValue(dst []byte, random *rand.Rand) []byte {
	end := len(dst) + valueBytes - len(`"}`)
	dst = fmt.Appendf(dst, `{"id":%d,"user":"u-%d","status":"%s","sku":"%x","qty":%d,"price":%d.%02d,"currency":"EUR","region":"eu-%d","paid":true,"rev":%d,"at":%d,"note":"`,
		random.IntN(1e9), random.IntN(1e5), words[random.IntN(4)], random.Uint32(), random.IntN(20), random.IntN(500), random.IntN(100), random.IntN(9), random.IntN(99), random.IntN(1e6))
	for len(dst) < end {
		dst = append(append(dst, words[random.IntN(len(words))]...), ' ')
	}
	return append(dst[:end], `"}`...)
}

// shape describes a partition to make.
type shape struct {
	segments, perBatch int
	bytes              int64 // of each segment, before compression
	codec              batch.Codec
}

// made is a partition on disk.
type made struct {
	dir, log string // the first log
	records  int64
}

func (b *bench) partition(name string, s shape) (made, error) {
	if m, ok := b.made[name]; ok {
		return m, nil
	}
	m := made{dir: filepath.Join(b.work, name)}
	m.log = filepath.Join(m.dir, "00000000000000000000.log")
	if err := os.MkdirAll(m.dir, 0o755); err != nil {
		return m, err
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range s.segments {
		if err := m.addSegment(s, random); err != nil {
			return m, err
		}
	}
	b.made[name] = m
	return m, os.WriteFile(filepath.Join(m.dir, "leader-epoch-checkpoint"), []byte("0\n1\n0 0\n"), 0o644)
}

func (m *made) addSegment(s shape, random *rand.Rand) error {
	seg, err := segment.Create(m.dir, m.records)
	if err != nil {
		return err
	}
	var builder batch.Builder
	var value, pending []byte
	for plain := int64(0); plain < s.bytes && err == nil; {
		h := batch.Plain(s.codec)
		h.BaseOffset = m.records
		builder.Begin(pending, h)
		for range s.perBatch {
			value = appendValue(value[:0], random)
			builder.Add(m.records, &batch.Record{Timestamp: firstTime + m.records, Value: value})
			m.records++
		}
		plain += int64(builder.Size())
		if pending, err = builder.Finish(); err == nil && (len(pending) > 1<<20 || plain >= s.bytes) {
			_, err = seg.AppendUnchecked(pending, 4096)
			pending = pending[:0]
		}
	}
	return errors.Join(err, seg.Close())
}

// logDir makes a cleanly stopped log directory whose partitions are links to one's files.
func (b *bench) logDir(name string, partitions int, like made) (string, error) {
	dir := filepath.Join(b.work, name)
	files, err := os.ReadDir(like.dir)
	for i := 0; i < partitions && err == nil; i++ {
		partition := filepath.Join(dir, fmt.Sprint("topic-", i))
		err = os.MkdirAll(partition, 0o755)
		for _, f := range files {
			err = errors.Join(err, os.Link(filepath.Join(like.dir, f.Name()), filepath.Join(partition, f.Name())))
		}
	}
	for _, name := range []string{"recovery-point-offset-checkpoint", ".kafka_cleanshutdown"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), nil, 0o644))
	}
	return dir, err
}

func writeLines(path string, n int) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	w, random := bufio.NewWriterSize(f, 1<<20), rand.New(rand.NewPCG(3, 4))
	for range n {
		_, _ = w.Write(append(appendValue(w.AvailableBuffer(), random), '\n')) // Flush reports a failure
	}
	return errors.Join(w.Flush(), f.Sync(), f.Close())
}
