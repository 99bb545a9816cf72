//go:build linux

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
)

const keyedSegments, keyedBytes, keyedKeys = 8, 128 << 20, 1_000_000

// keyedPartition writes rolled segments in which the keys come round in a scattered order.
func keyedPartition(dir string) (m made, err error) {
	m.dir = dir
	err = os.MkdirAll(dir, 0o755)
	random := rand.New(rand.NewPCG(5, 6))
	for n := 0; n <= keyedSegments && err == nil; n++ {
		var seg *segment.Segment
		if seg, err = segment.Create(dir, m.records); err != nil {
			break
		}
		var builder batch.Builder
		var r batch.Record
		var data []byte
		for size := 0; n < keyedSegments && size < keyedBytes && err == nil; size += len(data) {
			h := batch.Plain(batch.None)
			h.BaseOffset = m.records
			builder.Begin(data[:0], h)
			for range 600 {
				r.Timestamp, r.Key, r.Value = firstTime+m.records, fmt.Appendf(r.Key[:0], "customer-%d", m.records*7919%keyedKeys), appendValue(r.Value[:0], random)
				builder.Add(m.records, &r)
				m.records++
			}
			if data, err = builder.Finish(); err == nil {
				_, err = seg.AppendRaw(data, 4096)
			}
		}
		err = errors.Join(err, seg.Close())
	}
	return m, errors.Join(err, os.WriteFile(filepath.Join(dir, "leader-epoch-checkpoint"), []byte("0\n1\n0 0\n"), 0o644))
}

// compact times the commands that rewrite segments, each run on a fresh copy.
func (b *bench) compact() error {
	m, err := keyedPartition(filepath.Join(b.work, "keyed-0"))
	if err != nil {
		return err
	}
	dir := filepath.Join(b.work, "rewritten-0")
	fresh := func() error { return freshCopy(m.dir, dir) }
	logs, err := filepath.Glob(filepath.Join(m.dir, "*.log"))
	compact := b.logtool("compact", dir, "--force", "--no-undo", "--json").after(fresh)
	erase := b.logtool("erase", dir, "--key", "customer-7919", "--yes", "--json").after(fresh)
	compact.runs, erase.runs = 3, 3
	return errors.Join(err,
		compact.prints(fmt.Sprintf(`"records_removed":%d,`, m.records-keyedKeys)),
		b.logtool("verify", dir, "--json").prints(`"ok":true`, fmt.Sprintf(`"records":%d,`, keyedKeys)),
		compare("`compact`, 1 GiB with a million keys", compact, "`cat`", program("cat", logs...)),
		erase.prints(`"ok":true`, `"offsets":[1]`),
		compare("`erase`, 1 GiB with a key in 4 of 8 segments", erase, "`cat`", program("cat", logs...)),
		os.RemoveAll(dir), os.RemoveAll(m.dir))
}
