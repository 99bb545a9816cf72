//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"logtool/pkg/segment/batch"
)

// groups reads a partition of __consumer_offsets whose cleaner has died.
func (b *bench) groups() error {
	const batches, groups, partitions = 100_000, 200, 50
	be, dir := binary.BigEndian, filepath.Join(b.work, "__consumer_offsets-0")
	var log []byte
	records, err := make([]batch.Record, partitions), os.MkdirAll(dir, 0o755)
	for i := int64(0); i < batches && err == nil; i++ {
		for p := range records {
			key := fmt.Appendf(nil, "\x00\x01\x00\x09group-%03d\x00\x06orders", i%groups)
			value := be.AppendUint64([]byte{0, 3}, uint64(i)) // then no epoch, metadata or time
			records[p] = batch.Record{Timestamp: firstTime + i, Key: be.AppendUint32(key, uint32(p)), Value: append(value, make([]byte, 14)...)}
		}
		one := batch.New(i*partitions, batch.None, records...)
		log, err = one.Encode(log)
	}
	ours := b.logtool("offsets", dir, "--json")
	return errors.Join(err,
		os.WriteFile(filepath.Join(dir, "00000000000000000000.log"), log, 0o644),
		ours.prints(fmt.Sprintf(`"offset":%d,`, batches-groups)),
		compare("`offsets`, 5 million commits", ours, "`dump --json`", b.logtool("dump", dir, "--json")),
		os.RemoveAll(dir))
}
