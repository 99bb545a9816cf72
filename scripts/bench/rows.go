//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
)

const kafkaName = "Kafka's dump tool"

var codecs = []batch.Codec{batch.LZ4, batch.Zstd, batch.Snappy, batch.Gzip}

var large = shape{segments: 1, perBatch: 60, bytes: 1 << 30}

func (b *bench) verified(m made, flags ...string) (job, error) {
	j := b.logtool(append([]string{"verify", "--json", m.dir}, flags...)...)
	return j, j.prints(m.sound()...)
}

// sound is what verify --json says of it.
func (m made) sound() []string {
	return []string{`"ok":true`, fmt.Sprintf(`"records":%d,`, m.records), `"findings":[]`}
}

func (b *bench) besideCat(work, name string, s shape, before func(made) error) error {
	m, err := b.partition(name, s)
	if err != nil {
		return err
	}
	ours, err := b.verified(m)
	if err != nil {
		return err
	}
	prepare := func() error { return before(m) }
	return compare(work, ours.after(prepare), "`cat`", program("cat", m.log).after(prepare))
}

func warm(made) error { return nil }

func (b *bench) verify() error { return b.besideCat("`verify`, 1 GiB", "large-0", large, warm) }

func (b *bench) cold() error {
	return b.besideCat("`verify`, cold cache", "large-0", large, func(m made) error { return evict(m.log) })
}

func (b *bench) small() error {
	return b.besideCat("`verify`, one record a batch", "small-0", shape{segments: 1, perBatch: 1, bytes: 1 << 30}, warm)
}

func (m made) dropIndexes() error {
	stem := m.log[:len(m.log)-len(".log")]
	return errors.Join(os.Remove(stem+".index"), os.Remove(stem+".timeindex"), os.RemoveAll(filepath.Join(m.dir, ".logtool")))
}

func (b *bench) recover() error {
	m, err := b.partition("large-0", large)
	if err != nil {
		return err
	}
	ours := b.logtool("recover", m.dir).after(m.dropIndexes)
	if err := compare("`recover`, all indexes missing", ours, "`cat`", program("cat", m.log)); err != nil {
		return err
	}
	_, err = b.verified(m)
	return err
}

func (b *bench) stat() error {
	m, err := b.partition("large-0", large)
	ours := b.logtool("stat", "--deep", "--json", m.dir)
	if err := errors.Join(err, ours.prints(fmt.Sprintf(`"records":%d,`, m.records))); err != nil {
		return err
	}
	return compare("`stat --deep`", ours, "`cat`", program("cat", m.log))
}

// decoding checks and times the commands that decode a partition, and last Kafka's tool.
func (b *bench) decoding(m made, more ...job) ([]timing, error) {
	deep, err1 := b.verified(m, "--deep")
	kafka, err2 := kafkaTool("--files", m.log, "--print-data-log")
	json := b.logtool("dump", "--json", m.dir)
	lines, err3 := json.output()
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	if lines.lines != m.records {
		return nil, fmt.Errorf("dump printed %d of %d records", lines.lines, m.records)
	}
	return race(append(append([]job{deep, json}, more...), kafka)...)
}

func (b *bench) decode() error {
	m, err := b.partition("large-0", large)
	if err != nil {
		return err
	}
	standIn := b.logtool("kafka-dump-log", "--files", m.log, "--print-data-log")
	kafka, err := kafkaTool("--files", m.log, "--print-data-log")
	if err != nil {
		return err
	}
	ours, err1 := standIn.output()
	theirs, err2 := kafka.output()
	if err := errors.Join(err1, err2); err != nil || ours.crc != theirs.crc {
		return errors.Join(errors.New("kafka-dump-log does not print what Kafka's tool does"), err)
	}
	t, err := b.decoding(m, standIn, b.logtool("dump", m.dir, "--grep", "no such (order|cart) [0-9]+"))
	if err != nil {
		return err
	}
	for i, work := range []string{"`verify --deep`", "`dump --json`", "`kafka-dump-log --print-data-log`"} {
		printRow(work, t[i], kafkaName, t[4].wall)
	}
	printRow("`dump --grep`, no match", t[3], "`dump --json`", t[1].wall)
	return nil
}

// replica has the bytes of the large partition in files of its own.
func (b *bench) replica() (made, error) {
	return b.partition(filepath.Join("replica", "large-0"), large)
}

func (b *bench) diff() error {
	one, err1 := b.partition("large-0", large)
	other, err2 := b.replica()
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	ours := b.logtool("diff", one.dir, other.dir, "--json")
	if err := ours.prints(`"same":true`); err != nil {
		return err
	}
	return compare("`diff`, 1 GiB a side", ours, "`cat` of both", program("cat", one.log, other.log))
}

func (b *bench) lookupIn(segments int) (job, error) {
	m, err := b.partition(fmt.Sprint("segments-", segments), shape{segments: segments, perBatch: 60, bytes: 256 << 10})
	j := b.logtool("lookup-ts", m.dir, fmt.Sprint(firstTime+m.records-500), "--json") // in the last segment
	if err == nil {
		err = j.prints(fmt.Sprintf(`{"offset":%d,`, m.records-500))
	}
	return j, err
}

func (b *bench) lookup() error {
	ours, err1 := b.lookupIn(1000)
	tiny, err2 := b.partition("tiny-0", shape{segments: 1, perBatch: 1, bytes: 1})
	kafka, err3 := kafkaTool("--files", tiny.log, "--print-data-log")
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	kafka.runs = 0
	return compare("`lookup-ts`, 1,000 segments", ours, kafkaName+", one tiny file", kafka)
}

func (b *bench) append() error {
	input, dir, copied := filepath.Join(b.work, "lines"), filepath.Join(b.work, "appended-0"), filepath.Join(b.work, "copied")
	if err := writeLines(input, 2_000_000); err != nil {
		return err
	}
	clean := func() error { return errors.Join(os.RemoveAll(dir), os.RemoveAll(copied), exec.Command("sync").Run()) }
	ours := b.logtool("append", dir).after(clean)
	ours.stdin = input
	if err := ours.prints("2,000,000 records"); err != nil {
		return err
	}
	got, err1 := b.logtool("dump", dir, "--format", "value").output()
	want, err2 := program("cat", input).output()
	if err := errors.Join(err1, err2); err != nil || got.crc != want.crc {
		return errors.Join(errors.New("the appended values are not the lines"), err)
	}
	return compare("`append`, 2 million lines", ours, "`dd bs=1M conv=fsync`", program("dd", "if="+input, "of="+copied, "bs=1M", "conv=fsync", "status=none").after(clean))
}

func (b *bench) codec(codec batch.Codec) error {
	m, err := b.partition(codec.String()+"-0", shape{segments: 1, perBatch: 60, bytes: 256 << 20, codec: codec})
	if err != nil {
		return err
	}
	t, err1 := b.decoding(m)
	alone, err2 := decompressOnly(m)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	for i, work := range []string{"`verify --deep`", "`dump --json`"} {
		fmt.Printf("| %s, %s | %s | %.1f | %s | %s | %s |\n", work, codec, seconds(t[i].wall), t[i].cores(), seconds(t[2].wall), ratio(t[i].wall, t[2].wall), seconds(alone))
	}
	return nil
}

// decompressOnly times the codec, without the reading.
func decompressOnly(m made) (_ time.Duration, err error) {
	s, err := segment.Open(m.dir, 0)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	var d batch.Decoder
	totals := make([]time.Duration, defaultRuns)
	for round := range totals {
		for offset := int64(0); offset < m.records; {
			raw, err := s.ReadRaw(offset, m.records, 256<<10)
			start := time.Now()
			for data := raw.Data; len(data) > 0 && err == nil; data = data[d.Header().Size:] {
				err = d.Reset(data)
			}
			if totals[round], offset = totals[round]+time.Since(start), raw.LastOffset+1; err != nil {
				return 0, err
			}
		}
	}
	return median(totals), nil
}

func (b *bench) scale() error {
	tenth, err1 := b.partition("tenth-0", shape{segments: 1, perBatch: 60, bytes: large.bytes / 10})
	whole, err2 := b.partition("large-0", large)
	each, err3 := b.partition("each-0", shape{segments: 2, perBatch: 60, bytes: 64 << 10})
	few, err4 := b.lookupIn(100)
	many, err5 := b.lookupIn(1000)
	if err := errors.Join(err1, err2, err3, err4, err5); err != nil {
		return err
	}
	small, err1 := b.logDir("small-broker", 400, each)
	big, err2 := b.logDir("big-broker", 4000, each)
	limited := func(dir string) job {
		return program("sh", "-c", `ulimit -n 1024 && exec "$0" verify --json "$1"`, filepath.Join(b.work, "logtool"), dir)
	}
	if err := errors.Join(err1, err2, limited(big).prints(`"ok":true`, `"partitions":4000`)); err != nil {
		return err
	}
	for _, m := range []made{whole, tenth} { // verify caches nothing by itself
		if _, err := program("cat", m.log).run(nil); err != nil {
			return err
		}
	}
	for _, c := range []struct {
		work         string
		whole, tenth job
	}{
		{"`verify`, 1 GiB", b.logtool("verify", whole.dir), b.logtool("verify", tenth.dir)},
		{"`dump --json`, 1 GiB", b.logtool("dump", "--json", whole.dir), b.logtool("dump", "--json", tenth.dir)},
		{"`lookup-ts`, 1,000 segments", many, few},
		{"`verify`, 4,000 partitions, 1,024 open files", limited(big), limited(small)},
	} {
		t, err := race(c.whole, c.tenth)
		if err != nil {
			return err
		}
		printRow(c.work, t[0], fmt.Sprintf("a tenth of that, in %d MiB", t[1].rss>>10), t[1].wall)
	}
	return nil
}
