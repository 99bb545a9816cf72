//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"time"
)

// tornDir makes a log directory as a power cut leaves it. Each partition has lost
// the end of its last batch, which its indexes, a snapshot and two checkpoints still count.
func (b *bench) tornDir(partitions int) (string, error) {
	like, err := b.partition("torn-0", shape{segments: 1, perBatch: 8, bytes: 5 << 10})
	if err != nil {
		return "", err
	}
	entries, err := os.ReadDir(like.dir)
	noProducers := make([]byte, 4)
	sum := crc32.Checksum(noProducers, crc32.MakeTable(crc32.Castagnoli))
	files := map[string][]byte{
		fmt.Sprintf("%020d.snapshot", like.records): append(binary.BigEndian.AppendUint32([]byte{0, 1}, sum), noProducers...),
		"partition.metadata":                        []byte(topicIDFile),
	}
	for _, e := range entries {
		data, readErr := os.ReadFile(filepath.Join(like.dir, e.Name()))
		if e.Name() == filepath.Base(like.log) && readErr == nil {
			data = data[:len(data)-100]
		}
		if e.Type().IsRegular() {
			files[e.Name()], err = data, errors.Join(err, readErr)
		}
	}
	dir, lines := filepath.Join(b.work, fmt.Sprint("torn-broker", partitions)), fmt.Appendf(nil, "0\n%d\n", partitions)
	for i := 0; i < partitions && err == nil; i++ {
		partition := filepath.Join(dir, fmt.Sprint("topic-", i))
		lines, err = fmt.Appendf(lines, "topic %d %d\n", i, like.records), os.MkdirAll(partition, 0o755)
		for name, data := range files {
			err = errors.Join(err, os.WriteFile(filepath.Join(partition, name), data, 0o644))
		}
	}
	for _, name := range []string{"recovery-point-offset-checkpoint", "replication-offset-checkpoint"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), lines, 0o644))
	}
	return dir, err
}

// interrupt kills a recover of dir once it has begun on the last partition. The
// others then wait for their lines, each with its journal.
func (b *bench) interrupt(dir string, partitions int) error {
	c := b.logtool("recover", dir).command()
	if err := c.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- c.Wait() }()
	for {
		select {
		case err := <-ended:
			return errors.Join(errors.New("recover ended before it could be killed"), err)
		case <-time.After(time.Millisecond):
		}
		if _, err := os.Stat(filepath.Join(dir, fmt.Sprint("topic-", partitions-1), ".logtool")); err == nil {
			err = c.Process.Kill()
			<-ended //nolint:errcheck // it was killed
			return err
		}
	}
}

// tornWorks are run in this order on one log directory.
var tornWorks = []struct {
	name        string
	args        []string
	interrupted bool
}{
	{"`verify`", []string{"verify"}, false},
	{"`recover --dry-run`", []string{"recover", "--dry-run"}, false},
	{"`recover`", []string{"recover"}, false},
	{"`undo`", []string{"undo"}, false},
	{"`recover --json`", []string{"recover", "--json"}, false},
	{"`undo --json`", []string{"undo", "--json"}, false},
	{"`recover` after a kill", []string{"recover"}, true},
}

// torn sets the CPU time for 20,000 torn partitions beside the mean for a tenth. Those
// runs are half before and half after, since a machine's speed drifts.
func (b *bench) torn() error {
	const partitions, tenths = 20000, 6
	var whole []timing
	tenth := make([]timing, len(tornWorks))
	for n := range tenths {
		timings, err := b.tornRun(partitions / 10)
		if n+1 == tenths/2 && err == nil {
			whole, err = b.tornRun(partitions)
		}
		if err != nil {
			return err
		}
		for i, t := range timings {
			tenth[i].cpu += t.cpu / tenths
		}
	}
	for i, work := range tornWorks {
		printTenth(work.name, whole[i], tenth[i])
	}
	return nil
}

func (b *bench) tornRun(partitions int) (timings []timing, err error) {
	dir, err := b.tornDir(partitions)
	if err != nil {
		return nil, err
	}
	for _, work := range tornWorks {
		j := b.logtool(append(work.args, dir)...)
		if work.interrupted {
			j = j.after(func() error { return b.interrupt(dir, partitions) })
		}
		t, err := j.run(nil)
		if err != nil {
			return nil, err
		}
		timings = append(timings, t)
	}
	return timings, errors.Join(b.logtool("verify", "--json", dir).prints(`"ok":true`), os.RemoveAll(dir))
}
