package recover_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/recover"
	"logtool/pkg/segment/batch"
)

const (
	orders  = "clean/orders-0"
	crashed = "killed/orders-0"
	txn     = "clean/txn-0"
	kraft   = "clean/__cluster_metadata-0"
)

var (
	plain    = recover.Repair{}
	salvage  = recover.Repair{Salvage: true}
	heal     = recover.Repair{Heal: true}
	truncate = recover.Repair{Truncate: true}
	replica  = recover.Repair{Replica: filepath.Join(fixture.Root(), "clean")}
)

// compactInto leaves the first two segments as a broker does half way through swapping them.
func compactInto(w *world, deleted bool) string {
	first, second := w.file(0, ".log"), w.file(1, ".log")
	fixture.Write(w, first+".swap", append(fixture.Read(w, first), fixture.Read(w, second)...))
	if deleted {
		fixture.Must(w, os.Rename(first, first+".deleted"))
		fixture.Must(w, os.Rename(second, second+".deleted"))
	}
	return first + ".swap"
}

func appendBatch(w *world, change func(*batch.Batch)) {
	last := pick(w.batches(-1), -1)
	b := batch.New(last.LastOffset+1, batch.None, batch.Record{Timestamp: fixture.Epoch})
	b.LeaderEpoch = last.LeaderEpoch
	change(&b)
	w.edit(w.file(-1, ".log"), func(data []byte) []byte { return append(data, fixture.Encode(w, b)...) })
}

func setLine(w *world, name, line string) {
	w.write(w.top(name+"-offset-checkpoint"), "0\n1\n"+line+"\n")
}

// namedDamage is every kind of damage, with the alarms that it raises and the
// repair that mends it. harm marks the records that cannot survive.
var namedDamage = []struct {
	name, partition, alarms string
	repair                  recover.Repair
	harm                    func(*world)
}{
	{"torn batch", crashed, "torn-tail", plain, func(w *world) { appendBatch(w, func(*batch.Batch) {}); w.resize(w.file(-1, ".log"), -3) }},
	{"zero tail", orders, "torn-tail", plain, func(w *world) { w.resize(w.file(-1, ".log"), 4096) }},
	{"garbage tail", orders, "torn-tail", plain, func(w *world) {
		w.edit(w.file(-1, ".log"), func(data []byte) []byte { return append(data, bytes.Repeat([]byte("junk"), 99)...) })
	}},
	{"acknowledged tail", orders, "checkpoint-wrong? snapshot-wrong? torn-tail", plain, func(w *world) { w.loses(w.harm(-1, -1, 70, 0xff)) }},
	{"tail healed", orders, "checkpoint-wrong? snapshot-wrong? torn-tail", heal, func(w *world) { w.harm(-1, -1, 70, 4) }},
	{"tail from a replica", orders, "checkpoint-wrong? snapshot-wrong? torn-tail", replica, func(w *world) { w.resize(w.file(-1, ".log"), -9) }},

	{"bad byte salvaged", orders, "damaged-range", salvage, func(w *world) { w.loses(w.harm(1, 3, 70, 0xff)) }},
	{"bad byte from a replica", orders, "damaged-range", replica, func(w *world) { w.harm(1, 3, 70, 0xff) }},
	{"first batch from a replica", orders, "damaged-range", replica, func(w *world) { w.harm(0, 0, 70, 0xff) }},
	{"whole segment from a replica", orders, "damaged-range", replica, func(w *world) {
		w.harm(0, -1, 70, 0xff)
		w.edit(w.file(1, ".log"), func(data []byte) []byte { return make([]byte, len(data)) })
	}},
	{"bad byte and bad offset from a replica", orders, "bad-offset damaged-range", replica, func(w *world) {
		next := w.batches(1)[4]
		w.harm(1, 3, 70, 0xff)
		w.xor(w.file(1, ".log"), next.Position, 0xff)
	}},
	{"every batch from a replica", "clean/__share_group_state-0", "checkpoint-wrong? epoch-checkpoint-wrong? snapshot-wrong? torn-tail", replica, func(w *world) {
		w.edit(w.file(0, ".log"), func(data []byte) []byte { return make([]byte, len(data)) })
	}},
	{"end of a rolled segment", orders, "damaged-range", salvage, func(w *world) { w.loses(pick(w.batches(0), -1)); w.resize(w.file(0, ".log"), -5) }},
	{"bad byte truncated", orders, "damaged-range", truncate, func(w *world) {
		w.loses(slices.Concat(w.batches(-2)[2:], w.batches(-1))...)
		w.harm(-2, 2, 70, 0xff)
	}},
	{"bit in a record", orders, "damaged-range", heal, func(w *world) { w.harm(1, 3, 70, 0x10) }},
	{"bit in a checksum", orders, "damaged-range", heal, func(w *world) { w.harm(1, 3, 18, 0x80) }},
	{"bit in a length", orders, "damaged-range", heal, func(w *world) { w.harm(1, 3, 9, 0x40) }},
	{"bit in a magic", orders, "damaged-range", heal, func(w *world) { w.harm(1, 3, 16, 2) }},
	{"bit in an old message", "legacy/magic1-gzip-0", "damaged-range", heal, func(w *world) { w.harm(0, 3, 50, 1) }},
	{"old message salvaged", "legacy/magic0-snappy-0", "damaged-range", salvage, func(w *world) { w.loses(w.harm(0, 3, 50, 0xff)) }},
	{"heal and salvage", orders, "damaged-range", recover.Repair{Heal: true, Salvage: true}, func(w *world) {
		b := w.batches(1)
		w.loses(w.harm(1, 4, 70, 0xff))
		w.xor(w.file(1, ".log"), b[3].Position+70, 1)
	}},
	{"internal topic forced", "clean/__consumer_offsets-0", "damaged-range", recover.Repair{Salvage: true, Writing: recover.Writing{Force: true}}, func(w *world) { w.loses(w.harm(0, 2, 70, 0xff)) }},

	{"offset up", orders, "bad-offset", heal, func(w *world) { w.harm(1, 3, 5, 1) }},
	{"offset salvaged", orders, "bad-offset", salvage, func(w *world) { w.loses(w.harm(1, 3, 4, 0x33)) }},
	{"offset of a segment's last batch", orders, "bad-offset", heal, func(w *world) { w.harm(1, -1, 6, 0x10) }},
	{"offset of the log's last batch", orders, "bad-offset", heal, func(w *world) { w.harm(-1, -1, 5, 1) }},
	{"offset of an old wrapper", "legacy/magic0-gzip-0", "bad-offset", heal, func(w *world) { w.harm(0, 3, 5, 1) }},
	{"epoch", orders, "bad-epoch?", heal, func(w *world) { w.harm(0, 3, 14, 1) }},
	{"epoch of the log's last batch", orders, "bad-epoch?", heal, func(w *world) { w.harm(-1, -1, 15, 32) }},
	{"records unlike their header", orders, "bad-records", recover.Repair{Salvage: true, Options: recover.Options{Depth: recover.Deep}}, func(w *world) {
		b := w.batches(1)[2]
		w.loses(b)
		w.edit(w.file(1, ".log"), func(data []byte) []byte {
			data[b.Position+60]--
			binary.BigEndian.PutUint32(data[b.Position+17:], crc32.Checksum(data[b.Position+21:b.Position+b.Size], crc32.MakeTable(crc32.Castagnoli)))
			return data
		})
	}},

	{"no offset index", orders, "index-missing", plain, func(w *world) { w.remove(w.file(1, ".index")) }},
	{"no time index", orders, "index-missing", plain, func(w *world) { w.remove(w.file(-1, ".timeindex")) }},
	{"wrong position", orders, "index-wrong", plain, func(w *world) { w.xor(w.file(0, ".index"), 7, 1) }},
	{"wrong offset", orders, "index-wrong", plain, func(w *world) { w.edit(w.file(0, ".index"), func(x []byte) []byte { x[3] = 0; return x }) }},
	{"index cut", orders, "index-wrong", plain, func(w *world) { w.resize(w.file(0, ".index"), -3) }},
	{"time index short", orders, "index-wrong", plain, func(w *world) { w.resize(w.file(0, ".timeindex"), -12) }},
	{"time index empty", orders, "index-wrong?", plain, func(w *world) { w.write(w.file(0, ".timeindex"), "") }},
	{"time index ahead", orders, "index-wrong", plain, func(w *world) { w.xor(w.file(0, ".timeindex"), -11, 1) }},
	{"rolled index padded", crashed, "index-padded", plain, func(w *world) { w.resize(w.file(0, ".timeindex"), 1200) }},
	{"padded under the marker", orders, "index-padded", plain, func(w *world) { w.resize(w.file(-1, ".index"), 800) }},
	{"no txnindex", txn, "txnindex-wrong", plain, func(w *world) { w.remove(fixture.Glob(w, w.dir, "*.txnindex")[1]) }},
	{"txnindex cut", txn, "txnindex-wrong", plain, func(w *world) { w.resize(fixture.Glob(w, w.dir, "*.txnindex")[0], -5) }},
	{"txnindex wrong", txn, "txnindex-wrong", plain, func(w *world) { w.xor(fixture.Glob(w, w.dir, "*.txnindex")[0], 17, 1) }},
	{"snapshot", orders, "snapshot-wrong?", plain, func(w *world) { w.xor(fixture.Glob(w, w.dir, "*.snapshot")[0], -1, 1) }},

	{"epochs zeroed", orders, "epoch-checkpoint-wrong", plain, func(w *world) { w.write(w.in("leader-epoch-checkpoint"), "\x00\x00\x00") }},
	{"epochs absent", orders, "epoch-checkpoint-wrong?", plain, func(w *world) { w.remove(w.in("leader-epoch-checkpoint")) }},
	{"epochs wrong", orders, "epoch-checkpoint-wrong?", plain, func(w *world) { w.write(w.in("leader-epoch-checkpoint"), "0\n2\n0 0\n4 7\n") }},
	{"checkpoint miscounted", orders, "checkpoint-wrong", plain, func(w *world) { w.write(w.top("recovery-point-offset-checkpoint"), "0\n5\norders 0 9\n") }},
	{"checkpoint past the end", orders, "checkpoint-wrong? missing-offsets", plain, func(w *world) { setLine(w, "replication", "orders 0 99999") }},
	{"log start past the end", orders, "checkpoint-wrong", plain, func(w *world) { setLine(w, "log-start", "orders 0 99999") }},
	{"log start past the end, miscounted", orders, "checkpoint-wrong", plain, func(w *world) { w.write(w.top("log-start-offset-checkpoint"), "0\n2\norders 0 99999\n") }},
	{"no topic id", orders, "topic-id-wrong", plain, func(w *world) { w.remove(w.in("partition.metadata")) }},
	{"empty topic id", orders, "topic-id-wrong", plain, func(w *world) { w.write(w.in("partition.metadata"), "") }},

	{"deleted and cleaned", orders, "leftover?", plain, func(w *world) { w.write(w.file(0, ".log.deleted"), "x"); w.write(w.file(0, ".log.cleaned"), "x") }},
	{"index without a log", orders, "leftover?", plain, func(w *world) { w.write(w.in("00000000000000000005.index"), "") }},
	{"swap", orders, "leftover?", plain, func(w *world) { compactInto(w, false) }},
	{"swap alone", orders, "leftover?", plain, func(w *world) { compactInto(w, true) }},
	{"swap above a cleaned", orders, "leftover?", plain, func(w *world) { w.write(w.file(0, ".log.cleaned"), ""); w.write(w.file(1, ".log.swap"), "junk") }},
	{"damaged swap, covered", orders, "leftover", plain, func(w *world) { w.xor(compactInto(w, false), 70, 0xff) }},
	{"damaged swap alone", orders, "damaged-range leftover leftover?", salvage, func(w *world) { w.loses(w.batches(0)[0]); w.xor(compactInto(w, true), 70, 0xff) }},
	{"snapshot of the metadata", kraft, "metadata-snapshot-wrong", plain, func(w *world) { w.xor(pick(fixture.Glob(w, w.dir, "*-*.checkpoint"), -1), 200, 1) }},
	{"snapshot without its footer", kraft, "metadata-snapshot-wrong", plain, func(w *world) {
		path := pick(fixture.Glob(w, w.dir, "*-*.checkpoint"), -1)
		w.edit(path, func(data []byte) []byte { return data[:pick(fixture.Split(w, data), -1).Position] })
	}},
}

func TestNamedDamage(t *testing.T) {
	for _, c := range namedDamage {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, c.partition)
			original, sound := written(t, c.partition), w.tree()
			c.harm(w)
			damaged := w.tree()
			if got := alarms(w.verify(recover.Deep).Findings); got != c.alarms {
				t.Errorf("verify finds %q, want %q", got, c.alarms)
			}
			dry := c.repair
			dry.DryRun = true
			plan := w.recover(dry)
			if needsFlag := strings.Contains(c.alarms, "damaged-range") || strings.Contains(c.alarms, "bad-offset"); needsFlag {
				if o := w.recover(plain); o.OK || o.Changed || o.Findings[0].Choices == nil {
					t.Errorf("without a flag: %+v", o)
				}
			}
			fixture.SameTree(t, w.tree(), damaged)

			outcome := w.recover(c.repair)
			if !outcome.OK || !outcome.Changed || plan.OK || plan.Changed || !slices.Equal(plan.Actions, outcome.Actions) {
				t.Errorf("the plan was\n%+v\nand the outcome\n%+v", plan, outcome)
			}
			if report := w.verify(recover.Deep); alarms(report.Findings) != "" {
				t.Errorf("after the repair: %+v", report.Findings)
			}
			w.holds(original)
			if strings.HasPrefix(c.name, "bit in") {
				fixture.SameTree(t, w.tree(), sound)
			}
			if again := w.recover(c.repair); again.Changed || !again.OK {
				t.Errorf("a second run: %+v", again)
			}
			w.undoes(damaged)
		})
	}
}

// What logtool must not mend is reported, and left alone under every flag.
func TestWhatIsLeftAlone(t *testing.T) {
	for _, c := range []struct {
		name, partition, alarms string
		harm                    func(*world)
	}{
		{"future magic", orders, "unknown-format", func(w *world) {
			batches := w.batches(1)
			for _, b := range batches {
				w.xor(w.file(1, ".log"), b.Position+16, 1)
			}
		}},
		{"foreign file", orders, "foreign-file", func(w *world) { w.write(w.in("broken.log"), "hello") }},
		{"lost+found", orders, "foreign-directory", func(w *world) { fixture.Must(w, os.Mkdir(w.top("lost+found"), 0o700)) }},
		{"another topic id", orders, "topic-id-wrong", func(w *world) {
			w.write(w.in("partition.metadata"), "version: 0\ntopic_id: AAAAAAAAAAAAAAAAAAAABA")
		}},
		{"no topic id, and a sibling disagrees", orders, "topic-id-wrong", func(w *world) {
			w.remove(w.in("partition.metadata"))
			w.write(w.top("orders-1/partition.metadata"), "version: 0\ntopic_id: AAAAAAAAAAAAAAAAAAAABA")
		}},
		{"future timestamp", crashed, "future-timestamp?", func(w *world) { appendBatch(w, func(b *batch.Batch) { b.Records[0].Timestamp = 1 << 44 }) }},
		{"hung transaction", crashed, "open-transaction?", func(w *world) {
			appendBatch(w, func(b *batch.Batch) { b.Attributes, b.ProducerID, b.Records[0].Timestamp = batch.Transactional, 99, 5 })
		}},
		{"overflow", crashed, "offset-overflow?", func(w *world) {
			appendBatch(w, func(b *batch.Batch) { b.BaseOffset, b.Records[0].Offset = 1<<32, 1<<32 })
			appendBatch(w, func(*batch.Batch) {})
		}},
		{"metadata gap", kraft, "metadata-gap", func(w *world) {
			for _, path := range fixture.Glob(w, w.dir, "0*") {
				w.remove(path)
			}
			for _, suffix := range []string{".log", ".index", ".timeindex"} {
				w.write(w.in("00000000000000099999"+suffix), "")
			}
		}},
		{"tiered log start", "legacy/mixed-none-0", "epoch-checkpoint-wrong", func(w *world) {
			for _, path := range fixture.Glob(w, w.dir, "0*") {
				w.remove(path)
			}
			for _, suffix := range []string{".log", ".index", ".timeindex"} {
				w.write(w.in("00000000000000099999"+suffix), "")
			}
			setLine(w, "log-start", "mixed-none 0 5")
			w.write(w.in("leader-epoch-checkpoint"), "\x00")
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, c.partition)
			c.harm(w)
			before := w.tree()
			for _, repair := range []recover.Repair{plain, {Heal: true, Salvage: true}, truncate} {
				if o := w.recover(repair); o.Changed || alarms(o.Findings) != c.alarms || o.OK != strings.HasSuffix(c.alarms, "?") {
					t.Errorf("%+v: %+v", repair, o)
				}
			}
			fixture.SameTree(t, w.tree(), before)
		})
	}
}
