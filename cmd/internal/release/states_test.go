package release

import (
	"bytes"
	"slices"
	"strings"
)

const (
	orders = "clean/orders-0"
	killed = "killed/orders-0"
	txn    = "clean/txn-0"
	kraft  = "clean/__cluster_metadata-0"

	marker  = "log/.kafka_cleanshutdown"
	epochs  = "leader-epoch-checkpoint"
	topicID = "partition.metadata"
	otherID = "version: 0\ntopic_id: AAAAAAAAAAAAAAAAAAAABA"
)

// state is a partition of testdata after an edit. It meets the commands of
// everywhere, and those of more.
type state struct {
	name, partition string
	more            []string
	edit            func(*world)
}

func untouched(*world) {}

var states = []state{
	{"healthy", orders, slices.Concat(reading, cutting, misuse), untouched},
	{"healthy-killed", killed, cutting, untouched},
	{"healthy-transactions", txn, slices.Concat(reading, cutting, transactions), untouched},
	{"healthy-open-transaction", "killed/txn-0", transactions, untouched},
	{"healthy-compacted", "clean/compacted-0", slices.Concat(reading, cutting), untouched},
	{"healthy-trimmed", "clean/trimmed-0", slices.Concat(reading, cutting), untouched},
	{"healthy-empty", "clean/empty-0", cutting, untouched},
	{"healthy-zstd", "clean/zstd-0", cutting, untouched},
	{"healthy-append-time", "clean/appendtime-0", nil, untouched},
	{"healthy-offsets", "clean/__consumer_offsets-0", cutting, untouched},
	{"healthy-transaction-state", "clean/__transaction_state-0", nil, untouched},
	{"healthy-metadata", kraft, []string{"dump $P/00000000000000000160-0000000003.checkpoint"}, untouched},
	{"healthy-magic0", "legacy/magic0-lz4-0", nil, untouched},
	{"healthy-mixed", "legacy/mixed-snappy-0", slices.Concat(reading, cutting), untouched},
	{"healthy-padded", killed, nil, func(w *world) { w.resize(w.file(-1, ".index"), 8000); w.resize(w.file(-1, ".timeindex"), 12000) }},
	{"healthy-crlf", orders, nil, func(w *world) {
		for _, name := range []string{w.in(epochs), w.in(topicID), "log/replication-offset-checkpoint"} {
			w.files[name] = bytes.ReplaceAll(w.files[name], []byte("\n"), []byte("\r\n"))
		}
	}},
	{"healthy-empty-files", orders, nil, func(w *world) {
		for _, name := range []string{w.file(0, ".index"), "log/recovery-point-offset-checkpoint", marker} {
			w.write(name, "")
		}
	}},
	{"healthy-other-names", orders, nil, func(w *world) {
		w.write(w.in("notes.txt"), "hello")
		for _, dir := range []string{"orders-0/backup", "remote-log-index-cache", "old-0.1f-delete", "orders-0.2e-future", "lost-1.3d-stray"} {
			w.write("log/"+dir+"/", "")
		}
	}},

	{"crashed", "crashed/orders-0", slices.Concat(deciding, cutting), untouched},
	{"torn-batch", killed, deciding, func(w *world) { w.repeat(func([]byte) {}); w.resize(w.log(-1), -3) }},
	{"zero-tail", orders, streams, func(w *world) { w.resize(w.log(-1), 4096) }},
	{"garbage-tail", orders, streams, func(w *world) { w.extend(w.log(-1), strings.Repeat("junk", 99)) }},
	{"acknowledged-tail", orders, deciding, func(w *world) { w.harm(-1, -1, 70, 0xff) }},
	{"bit-in-the-tail", orders, deciding, func(w *world) { w.harm(-1, -1, 70, 4) }},
	{"short-tail", orders, deciding, func(w *world) { w.resize(w.log(-1), -9) }},

	{"bad-byte", orders, slices.Concat(deciding, reading, cutting, options), func(w *world) { w.harm(1, 3, 70, 0xff) }},
	{"bad-byte-unclean", killed, deciding, func(w *world) { w.harm(2, 3, 70, 0xff) }},
	{"bad-byte-active", orders, deciding, func(w *world) { w.harm(-1, 3, 70, 0xff) }},
	{"bad-byte-compacted", "clean/compacted-0", deciding, func(w *world) { w.harm(1, 1, 70, 0xff) }},
	{"bad-first-batch", orders, deciding, func(w *world) { w.harm(0, 0, 70, 0xff) }},
	{"bad-first-of-an-epoch", orders, deciding, func(w *world) { w.harm(1, 14, 70, 0xff) }},
	{"zeroed-page", orders, deciding, func(w *world) { clear(w.edit(w.log(2))[4096:8192]) }},
	{"zeroed-segment", orders, deciding, func(w *world) { clear(w.edit(w.log(1))) }},
	{"zeroed-across-segments", orders, deciding, func(w *world) { w.harm(0, -1, 70, 0xff); clear(w.edit(w.log(1))) }},
	{"zeroed-log", "clean/__share_group_state-0", deciding, func(w *world) { clear(w.edit(w.log(0))) }},
	{"lost-segment", orders, streams, func(w *world) { w.remove(w.file(1, ".index"), w.file(1, ".timeindex"), w.log(1)) }},
	{"end-of-a-rolled-segment", orders, deciding, func(w *world) { w.resize(w.log(0), -5) }},
	{"bad-byte-and-offset", orders, deciding, func(w *world) { w.harm(1, 3, 70, 0xff); w.harm(1, 4, 0, 0xff) }},
	{"bit-in-a-record", orders, deciding, func(w *world) { w.harm(1, 3, 70, 0x10) }},
	{"bit-in-a-checksum", orders, healing, func(w *world) { w.harm(1, 3, 18, 0x80) }},
	{"bit-in-a-length", orders, deciding, func(w *world) { w.harm(1, 3, 9, 0x40) }},
	{"bit-in-a-magic", orders, healing, func(w *world) { w.harm(1, 3, 16, 2) }},
	{"bit-in-an-old-message", "legacy/magic1-gzip-0", deciding, func(w *world) { w.harm(0, 3, 50, 1) }},
	{"bad-old-message", "legacy/magic0-snappy-0", deciding, func(w *world) { w.harm(0, 3, 50, 0xff) }},
	{"bit-and-byte", orders, slices.Concat(healing, []string{"recover log --heal --salvage"}), func(w *world) { w.harm(1, 4, 70, 0xff); w.harm(1, 3, 70, 1) }},

	{"offset-up", orders, deciding, func(w *world) { w.harm(1, 3, 5, 1) }},
	{"offset-wild", orders, deciding, func(w *world) { w.harm(1, 3, 4, 0x33) }},
	{"offset-ending-a-segment", orders, healing, func(w *world) { w.harm(1, -1, 6, 0x10) }},
	{"offset-ending-the-log", orders, deciding, func(w *world) { w.harm(-1, -1, 5, 1) }},
	{"offset-of-an-old-wrapper", "legacy/magic0-gzip-0", healing, func(w *world) { w.harm(0, 3, 5, 1) }},
	{"epoch", orders, healing, func(w *world) { w.harm(0, 3, 14, 1) }},
	{"epoch-ending-the-log", orders, healing, func(w *world) { w.harm(-1, -1, 15, 32) }},
	{"bad-records", orders, slices.Concat(streams, []string{"recover log --deep", "recover log --deep --salvage", "verify - --deep < $F"}), func(w *world) {
		b := w.batches(1)[2]
		b[60]--
		seal(b)
	}},

	{"lost-commit-marker", txn, slices.Concat(deciding, transactions), func(w *world) { clear(w.batches(1)[3]) }},
	{"lost-abort-marker", txn, slices.Concat(deciding, transactions), func(w *world) { clear(w.batches(1)[7]) }},
	{"lost-abort-marker-and-index", txn, transactions, func(w *world) { clear(w.batches(1)[7]); w.remove(w.file(1, ".txnindex")) }},
	{"lost-aborted-data", txn, transactions, func(w *world) { clear(w.batches(1)[4]) }},
	{"lost-two-markers", txn, transactions, func(w *world) { b := w.batches(1); clear(b[7]); clear(b[8]) }},

	{"replica-of-another-topic", orders, copying, func(w *world) { w.harm(1, 3, 70, 0xff); w.write(w.replica().in(topicID), otherID) }},
	{"replica-diverged", orders, copying, func(w *world) { w.harm(1, 3, 70, 0xff); w.replica().harm(1, 4, 15, 8) }},
	{"replica-damaged-too", orders, copying, func(w *world) { w.harm(1, 3, 70, 0xff); w.replica().harm(1, 3, 80, 0xff) }},
	{"replica-starts-later", orders, copying, func(w *world) { w.harm(1, 3, 70, 0xff); w.remove(w.replica().all(".log")[:2]...) }},

	{"guard-internal-topic", "clean/__consumer_offsets-0", forcing, func(w *world) { w.harm(0, 2, 70, 0xff) }},
	{"guard-marker", orders, forcing, func(w *world) { w.hide(); w.resize(w.log(-1), 99) }},
	{"guard-recovery-points", orders, forcing, func(w *world) { w.hide(); w.write("log/recovery-point-offset-checkpoint", "\x00") }},

	{"no-offset-index", orders, nil, func(w *world) { w.remove(w.file(1, ".index")) }},
	{"no-time-index", orders, nil, func(w *world) { w.remove(w.file(-1, ".timeindex")) }},
	{"index-position", orders, nil, func(w *world) { w.xor(w.file(0, ".index"), 7, 1) }},
	{"index-offset", orders, nil, func(w *world) { w.edit(w.file(0, ".index"))[3] = 0 }},
	{"index-cut", orders, nil, func(w *world) { w.resize(w.file(0, ".index"), -3) }},
	{"time-index-short", orders, nil, func(w *world) { w.resize(w.file(0, ".timeindex"), -12) }},
	{"time-index-empty", orders, nil, func(w *world) { w.write(w.file(0, ".timeindex"), "") }},
	{"time-index-ahead", orders, nil, func(w *world) { w.xor(w.file(0, ".timeindex"), -11, 1) }},
	{"rolled-index-padded", killed, nil, func(w *world) { w.resize(w.file(0, ".timeindex"), 1200) }},
	{"padded-under-the-marker", orders, nil, func(w *world) { w.resize(w.file(-1, ".index"), 800) }},
	{"no-txnindex", txn, transactions[:1], func(w *world) { w.remove(w.file(1, ".txnindex")) }},
	{"txnindex-cut", txn, transactions[:1], func(w *world) { w.resize(w.file(0, ".txnindex"), -5) }},
	{"txnindex-wrong", txn, transactions[:1], func(w *world) { w.xor(w.file(0, ".txnindex"), 17, 1) }},
	{"snapshot-corrupt", orders, nil, func(w *world) { w.xor(w.all(".snapshot")[0], -1, 1) }},
	{"snapshot-empty", orders, nil, func(w *world) { w.write(pick(w.all(".snapshot"), -1), "") }},

	{"epochs-zeroed", orders, nil, func(w *world) { w.write(w.in(epochs), "\x00\x00\x00") }},
	{"epochs-absent", orders, nil, func(w *world) { w.remove(w.in(epochs)) }},
	{"epochs-empty", orders, nil, func(w *world) { w.write(w.in(epochs), "") }},
	{"epochs-wrong", orders, nil, func(w *world) { w.write(w.in(epochs), "0\n2\n0 0\n4 7\n") }},
	{"checkpoint-miscounted", orders, nil, func(w *world) { w.write("log/recovery-point-offset-checkpoint", "0\n5\norders 0 9\n") }},
	{"checkpoint-past-the-end", orders, nil, func(w *world) { w.setLine("replication", "orders 0 99999") }},
	{"log-start-past-the-end", orders, nil, func(w *world) { w.setLine("log-start", "orders 0 99999") }},
	{"log-start-miscounted", orders, nil, func(w *world) { w.write("log/log-start-offset-checkpoint", "0\n2\norders 0 99999\n") }},
	{"no-topic-id", orders, nil, func(w *world) { w.remove(w.in(topicID)) }},
	{"empty-topic-id", orders, nil, func(w *world) { w.write(w.in(topicID), "") }},

	{"deleted-and-cleaned", orders, nil, func(w *world) { w.write(w.log(0)+".deleted", "x"); w.write(w.log(0)+".cleaned", "x") }},
	{"index-without-a-log", orders, nil, func(w *world) { w.write(w.in("00000000000000000005.index"), "") }},
	{"swap", orders, cutting, func(w *world) { w.compact(false) }},
	{"swap-alone", orders, nil, func(w *world) { w.compact(true) }},
	{"swap-above-a-cleaned", orders, nil, func(w *world) { w.write(w.log(0)+".cleaned", ""); w.write(w.log(1)+".swap", "junk") }},
	{"swap-damaged-covered", orders, nil, func(w *world) { w.xor(w.compact(false), 70, 0xff) }},
	{"swap-damaged-alone", orders, deciding, func(w *world) { w.xor(w.compact(true), 70, 0xff) }},
	{"metadata-snapshot-corrupt", kraft, nil, func(w *world) { w.xor(pick(w.all(".checkpoint"), -1), 200, 1) }},
	{"metadata-snapshot-footless", kraft, nil, func(w *world) {
		name := pick(w.all(".checkpoint"), -1)
		w.resize(name, -len(pick(split(w.files[name]), -1)))
	}},

	{"future-magic", orders, deciding, func(w *world) {
		for _, b := range w.batches(1) {
			b[16] ^= 1
		}
	}},
	{"foreign-file", orders, nil, func(w *world) { w.write(w.in("broken.log"), "hello") }},
	{"foreign-directory", orders, nil, func(w *world) { w.write("log/lost+found/", "") }},
	{"directory-as-a-segment", orders, nil, func(w *world) { w.write("log/orders-1/00000000000000099999.log/", ""); w.remove(w.file(0, ".index")) }},
	{"another-topic-id", orders, naming, func(w *world) { w.write(w.in(topicID), otherID) }},
	{"sibling-disagrees", orders, naming, func(w *world) { w.remove(w.in(topicID)); w.write("log/orders-1/"+topicID, otherID) }},
	{"future-timestamp", killed, nil, func(w *world) { w.repeat(func(b []byte) { shift(b, 1<<44) }) }},
	{"hung-transaction", killed, transactions[:1], func(w *world) {
		w.repeat(func(b []byte) { b[attributesAt+1] |= 0x10; put(b, producerAt, 99); shift(b, 5_000_000) })
	}},
	{"offset-overflow", killed, deciding, func(w *world) { w.repeat(func(b []byte) { put(b, 0, 1<<32) }); w.repeat(func([]byte) {}) }},
	{"metadata-gap", kraft, nil, (*world).startOver},
	{"tiered-log-start", "legacy/mixed-none-0", nil, func(w *world) {
		w.startOver()
		w.setLine("log-start", "mixed-none 0 5")
		w.write(w.in(epochs), "\x00")
	}},
}
