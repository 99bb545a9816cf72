package crashtest

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
)

const prices = logDir + "/prices-0"

// repeatedKeys adds a compacted partition. Its first and third segments lose
// everything, and the others some.
func repeatedKeys(b builder) {
	fixture.Must(b, vfs.MkdirAll(abs(prices)))
	b.write(prices+"/"+checkpoint.EpochFile, "0\n1\n0 0\n")
	b.write(logDir+"/"+checkpoint.Cleaner, "0\n1\nprices 0 0\n")
	for n, keys := range []int64{10, 80, 10, 60, 10} {
		s, err := segment.Create(abs(prices), int64(n)*100)
		fixture.Must(b, err)
		for first := int64(n) * 100; first < int64(n+1)*100; first += 10 {
			records := fixture.Records(first, 10)
			for i := range records {
				records[i].Key = fmt.Append(nil, "key-", records[i].Offset%100%keys)
			}
			_, err := s.Append(batch.New(first, batch.None, records...), 2048)
			fixture.Must(b, err)
		}
		fixture.Must(b, s.Close())
	}
	b.remove(prices + "/" + layout.StateDir)
}

// tight leaves room for one segment, and so makes a run of each.
func tight(b builder) { b.disk.SetFree("data", 11*memfs.Block) }

// erasing is an erase that must leave the secret nowhere on the disk.
type erasing struct{ *command }

func (e erasing) finished(disk *memfs.FS) error {
	for path, n := range disk.Tree() {
		if bytes.Contains(n.Data, []byte("key-142")) {
			return fmt.Errorf("%s still has the secret", path)
		}
	}
	if r := logtool(disk, "verify --strict "+orders, ""); r.code != 0 {
		return errors.New(r.String())
	}
	return e.command.finished(disk)
}

func TestCrashRewrites(t *testing.T) {
	var total counts
	var faults int
	copies := func(b builder) {
		b.write(logDir+"/orders-0.0123456789abcdef0123456789abcdef-stray/"+layout.Name(100, layout.Log), b.read(file(orders, 100, layout.Log)))
		b.write(file(other, 100, layout.Log+layout.Cleaned), b.read(file(other, 100, layout.Log)))
		logtool(b.disk, "truncate "+other+" --to 110", "")
	}
	mkStray := func(b builder) {
		fixture.Must(b, vfs.MkdirAll(abs(logDir+"/orders-0.0123456789abcdef0123456789abcdef-stray")))
	}
	try := func(name string, c *command, s subject) {
		t.Run(name, func(t *testing.T) {
			crashEverywhere(t, &total, s, c.disk)
			var got result
			e := newExplorer(s)
			sweep(t, &faults, 16, c.disk, func(disk *memfs.FS) { got = logtool(disk, c.line+asJSON, "") }, func(_ fault, disk *memfs.FS) error {
				return e.survives(disk, 0, got.code == 0)
			})
		})
	}
	c := newCommand(t, build(t, mkStray, copies), "erase "+logDir+" --grep key-[12]42 --yes", "", true)
	try("erase", c, erasing{c})
	c = newCommand(t, build(t, repeatedKeys), "compact "+prices+elsewhere, "undo "+prices+elsewhere, true)
	try("compact", c, c)
	c = newCommand(t, build(t, repeatedKeys, tight), "compact "+prices+" --no-undo", "", true)
	try("compact, tight", c, c)
	t.Log(total, "and", faults, "faults")
}

func TestCompactInLittleRoomIsUndoneAsOne(t *testing.T) {
	roomy := newCommand(t, build(t, repeatedKeys), "compact "+prices+" --no-undo", "", true)
	c := newCommand(t, build(t, repeatedKeys, tight), "compact "+prices+elsewhere, "undo "+prices+elsewhere, true)
	fixture.Must(t, c.after.equal(roomy.after))
	if r := logtool(c.done, c.undo+" --list"+asJSON, ""); strings.Count(r.stdout, `"compact"`) < 3 {
		t.Fatalf("it took few runs: %v", r)
	}
	c.done.SetFree("data", 1<<20)
	if r := logtool(c.done, c.undo, ""); r.code != 0 {
		t.Fatal(r)
	}
	fixture.Must(t, kafkaFiles(c.done).equal(c.before))
}

// With any amount of room they finish, or stop where more room lets them finish.
func TestRewritesWithTooLittleRoom(t *testing.T) {
	cut := func(b builder) {
		fixture.Must(b, vfs.MkdirAll(abs(orders+"/"+layout.StateDir)))
		b.write(orders+"/"+layout.StateDir+"/cut-1", string(fixture.Batch(b, 940, 10)))
	}
	for _, line := range []string{"erase " + orders + " --grep key-[19]42 --yes", "compact " + prices + " --no-undo"} {
		c := newCommand(t, build(t, repeatedKeys, cut), line, "", true)
		for free := int64(0); free < 12*memfs.Block; free += memfs.Block {
			disk := c.disk.Clone()
			disk.SetFree("data", free)
			if r := logtool(disk, line, ""); r.code != 0 {
				if r.code != 2 || !strings.Contains(r.stderr, "this needs") {
					t.Errorf("%s with %d bytes: %v", line, free, r)
				}
				disk.SetFree("data", 1<<20)
				fixture.Must(t, errors.Join(c.crashed(disk, 0), c.run(disk, nil)))
			}
			const kept = orders + "/" + layout.StateDir + "/cut-1"
			if err := c.finished(disk); err != nil || !bytes.Equal(disk.Tree()[kept].Data, c.done.Tree()[kept].Data) {
				t.Errorf("%s with %d bytes: %v, or the cut tail differs", line, free, err)
			}
		}
	}
}
