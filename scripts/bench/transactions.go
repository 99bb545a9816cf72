//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"

	"logtool/pkg/segment/batch"
)

// transactions times ten times as many open transactions, in ten times as many segments.
func (b *bench) transactions() error {
	for _, c := range []struct {
		work    string
		damaged bool
		args    []string
		prints  string
	}{
		{"`verify`", false, []string{"verify"}, "open-transaction"},
		{"`recover`", false, []string{"recover", "--rebuild-indexes"}, `"ok":true`},
		{"`verify`, damaged", true, []string{"verify"}, "damaged-range"},
		{"`recover --salvage`, damaged", true, []string{"recover", "--salvage", "--dry-run"}, `"action":"salvage"`},
	} {
		var jobs []job
		for _, n := range []int64{200_000, 20_000} {
			dir, err := b.overlapping(n, c.damaged)
			jobs = append(jobs, b.logtool(slices.Concat(c.args, []string{"--json", dir})...))
			if err := errors.Join(err, jobs[len(jobs)-1].prints(c.prints)); err != nil {
				return err
			}
		}
		t, err := race(jobs...)
		if err != nil {
			return err
		}
		printTenth(c.work, t[0], t[1])
	}
	return nil
}

// overlapping makes a partition in which n producers each leave a transaction
// open, with the snapshot of a clean stop. Damage is two zeroed batches in every 500.
func (b *bench) overlapping(n int64, damaged bool) (string, error) {
	const perSegment = 2000
	dir := filepath.Join(b.work, fmt.Sprintf("open-%d-%t-0", n, damaged))
	if _, done := b.made[dir]; done {
		return dir, nil
	}
	b.made[dir] = made{dir: dir}
	write := func(offset int64, suffix string, data []byte) error {
		return os.WriteFile(filepath.Join(dir, fmt.Sprintf("%020d.%s", offset, suffix)), data, 0o644)
	}
	be, err := binary.BigEndian, os.MkdirAll(dir, 0o755)
	var log []byte
	snapshot := be.AppendUint32([]byte{0, 1, 0, 0, 0, 0}, uint32(n))
	for id := int64(0); id < n && err == nil; id++ {
		one, at := batch.New(id, batch.None, batch.Record{Timestamp: firstTime + id, Value: []byte("paid")}), len(log)
		one.Attributes, one.ProducerID, one.ProducerEpoch, one.BaseSequence = batch.Transactional, id, 0, 0
		if log, err = one.Encode(log); damaged && id%500/2 == 100 {
			clear(log[at:])
		}
		if (id+1)%perSegment == 0 {
			log, err = log[:0], errors.Join(err, write(id+1-perSegment, "log", log))
		}
		// The id, last offset, timestamp and first offset, with zeros for the fields between.
		for i, field := range []int64{id, id, firstTime + id, id} {
			snapshot = append(be.AppendUint64(snapshot, uint64(field)), make([]byte, []int{6, 4, 4, 0}[i])...)
		}
	}
	be.PutUint32(snapshot[2:], crc32.Checksum(snapshot[6:], crc32.MakeTable(crc32.Castagnoli)))
	if err := errors.Join(err, write(n, "snapshot", snapshot)); err != nil {
		return dir, err
	}
	_, err = b.logtool("recover", "--no-undo", dir).run(nil)
	return dir, err
}
