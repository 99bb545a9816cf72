//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// copying copies a directory and syncs the copy. It shares no blocks, where the file system could.
func copying(from, to string) job {
	return program("sh", "-c", `cp -r --reflink=never "$0" "$1" && sync "$1"/* "$1" || exit 2`, from, to)
}

// remove also waits for the disk to be done with that.
func remove(paths ...string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return errors.Join(err, exec.Command("sync").Run())
}

func freshCopy(from, to string) error {
	_, err := copying(from, to).after(func() error { return remove(to) }).run(nil)
	return err
}

// besideCopy times a command that puts the large partition at dir, within what prepare makes anew.
func (b *bench) besideCopy(work string, m made, ours job, dir string, prepare func() error) error {
	copied := filepath.Join(b.work, "copied-0")
	clean := func() error { return errors.Join(prepare(), remove(copied)) }
	if err := ours.after(clean).prints(`"changed":true`, `"ok":true`); err != nil {
		return err
	}
	_, err := b.verified(made{dir: dir, records: m.records})
	return errors.Join(err, compare(work, ours.after(clean), "`cp` and `sync`", copying(m.dir, copied).after(clean)), clean())
}

func (b *bench) output() error {
	m, err := b.partition("large-0", large)
	if err != nil {
		return err
	}
	dir := filepath.Join(b.work, "mended-0")
	return b.besideCopy("`recover --output`, 1 GiB", m, b.logtool("recover", m.dir, "--output", dir, "--json"), dir, func() error { return os.RemoveAll(dir) })
}

// node makes a log directory, with no metadata log, of one topic whose partitions have that shape.
func (b *bench) node(name string, partitions int, s shape) (dir string, logs []string, err error) {
	dir = filepath.Join(b.work, name)
	for i := 0; i < partitions && err == nil; i++ {
		var m made
		m, err = b.partition(filepath.Join(name, fmt.Sprint("topic-", i)), s)
		logs, err = append(logs, m.log), errors.Join(err, os.WriteFile(filepath.Join(m.dir, "partition.metadata"), []byte(topicIDFile), 0o644))
	}
	for name, content := range map[string]string{
		"meta.properties":                  "version=1\nnode.id=1\ncluster.id=AAAAAAAAAAAAAAAAAAAAyA\ndirectory.id=AAAAAAAAAAAAAAAAAAABLA\n",
		"recovery-point-offset-checkpoint": "", ".kafka_cleanshutdown": "",
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir, logs, err
}

func (b *bench) adopt() error {
	m, err1 := b.partition("large-0", large)
	empty, _, err2 := b.node("empty-node", 1, shape{segments: 1})
	if err := errors.Join(err1, err2, b.logtool("rebuild-metadata", empty, "--json").prints(`"built":true`)); err != nil {
		return err
	}
	node := filepath.Join(b.work, "adopting-node")
	dir := filepath.Join(node, "topic-0")
	return b.besideCopy("`adopt`, 1 GiB into one replica", m, b.logtool("adopt", m.dir, dir, "--json"), dir, func() error { return freshCopy(empty, node) })
}

// truncate keeps what it removes, and so does its peer.
func (b *bench) truncate() error {
	m, err := b.partition("large-0", large)
	if err != nil {
		return err
	}
	dir, perBatch := filepath.Join(b.work, "cut-0"), int64(large.perBatch)
	fresh := func() error { return freshCopy(m.dir, dir) }
	kept := made{dir: dir, records: m.records / perBatch / 2 * perBatch}
	ours := b.logtool("truncate", dir, "--to", fmt.Sprint(kept.records), "--json").after(fresh)
	theirs := program("sh", "-c", `dd if="$0" of="$0.cut" bs=1M skip="$1" conv=fsync status=none && truncate -s "$1"M "$0" && sync "$0" || exit 2`,
		filepath.Join(dir, filepath.Base(m.log)), fmt.Sprint(large.bytes/2>>20)).after(fresh)
	if err := ours.prints(`"changed":true`, `"ok":true`); err != nil {
		return err
	}
	_, err = b.verified(kept)
	return errors.Join(err, compare("`truncate`, half of 1 GiB", ours, "`dd` of that half, `truncate` and `sync`", theirs), remove(dir))
}

// metadata builds a metadata log where none survives, which reads every batch.
func (b *bench) metadata() error {
	const partitions = 1000
	dir, logs, err := b.node("bereft-node", partitions, shape{segments: 1, perBatch: 60, bytes: large.bytes / partitions})
	if err != nil {
		return err
	}
	ours := b.logtool("rebuild-metadata", dir, "--json").after(func() error { return remove(filepath.Join(dir, "__cluster_metadata-0")) })
	return errors.Join(
		ours.prints(`"ok":true`, `"built":true`),
		b.logtool("verify", dir, "--json").prints(`"ok":true`, fmt.Sprintf(`"partitions":%d,`, partitions+1)),
		compare("`rebuild-metadata`, from 1 GiB in 1,000 partitions", ours, "`cat`", program("cat", logs...)),
		remove(dir))
}
