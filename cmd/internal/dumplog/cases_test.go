package dumplog

import "math"

type files map[string][]byte

// A testCase is a command line, run in a directory of these files and a sound 0.log.
type testCase struct {
	name, args string
	files      files
}

// The sound log has three batches of two records, each of batchSize bytes.
const batchSize = 79

var (
	first, second = record(0, "k", "a"), record(1, "k", "b")
	sound         = join(batchOf(0, 0, 2, first, second), batchOf(2, 0, 2, first, second), batchOf(4, 0, 2, first, second))
	soundIndex    = join(offsetEntry(3, batchSize), offsetEntry(5, 2*batchSize))
	soundTimes    = join(timeEntry(1003, 3), timeEntry(1005, 5))
)

func allCases() []testCase {
	cases := append(indexCases(), commandLineCases()...)
	for name, log := range oddLogs() {
		cases = append(cases,
			testCase{name, "--files 0.log", files{"0.log": log}},
			testCase{name + ", with data", "--files 0.log --print-data-log", files{"0.log": log}})
	}
	return cases
}

func oddLogs() files {
	const length, magic, attributes, lastDelta, sequence, count = 8, 16, 22, 23, 53, 57
	middle := func(at int, b ...byte) []byte { return put(sound, batchSize+at, b...) }
	control := func(key, value string) []byte { return join(batchOf(0, 0x30, 1, record(0, key, value)), sound) }
	old := join(message(0, 0, 0, 0, []byte("a")), message(1, 1, 0, 1000, []byte("b")), message(2, 1, 8, 1000, nil))
	wrap := func(wrapper, inner byte) []byte {
		const timestamp = 1000
		return message(9, 1, wrapper, 2000, gzipped(message(0, 1, inner, timestamp, []byte("a")), message(1, 1, inner, 2000, nil)))
	}
	return files{
		"empty log":                     nil,
		"bad checksum":                  middle(batchSize-2, 'X'),
		"tail torn in the length":       sound[:2*batchSize+10],
		"tail torn in the header":       sound[:2*batchSize+40],
		"tail torn in the records":      sound[:3*batchSize-1],
		"tail of 17 zeros":              join(sound, zeros(17)),
		"tail of 18 zeros":              join(sound, zeros(18)),
		"length negative":               middle(length, 0x80),
		"length huge":                   middle(length, i32(math.MaxInt32)...),
		"length 13":                     middle(length, i32(13)...),
		"length below a header":         middle(length, i32(20)...),
		"length below a header, at end": middle(length, i32(20)...)[:batchSize+40],
		"length one short":              middle(length, i32(batchSize-13)...),
		"length spans two batches":      middle(length, i32(2*batchSize-12)...),
		"magic 0 for 2":                 middle(magic, 0),
		"magic 1 for 2":                 middle(magic, 1),
		"magic 7":                       middle(magic, 7),
		"magic negative":                middle(magic, 0x82),
		"codec unknown":                 middle(attributes, 6),
		"codec wrong":                   middle(attributes, 1),
		"every flag but control":        middle(attributes, 0x58),
		"offset goes back":              middle(0, i64(-5)...),
		"last delta negative":           middle(lastDelta, i32(-9)...),
		"sequence wraps":                middle(sequence, i32(math.MaxInt32)...),
		"sequence negative":             middle(sequence, i32(-7)...),
		"count zero":                    middle(count, i32(0)...),
		"count low":                     middle(count, i32(1)...),
		"count high":                    middle(count, i32(3)...),
		"count negative":                middle(count, i32(-1)...),
		"record length wrong":           middle(61+len(first), 2),
		"gzip":                          batchOf(0, 1, 2, gzipped(first, second)),
		"gzip count high":               batchOf(0, 1, 3, gzipped(first, second)),
		"gzip count low":                batchOf(0, 1, 1, gzipped(first, second)),
		"gzip cut":                      batchOf(0, 1, 2, gzipped(first, second)[:25]),
		"null and empty":                batchOf(0, 0, 3, record(0, null, null), record(1, "", ""), record(2, null, "v", "", "h")),
		"malformed UTF-8": batchOf(0, 0, 2, record(0, "\xff\xc3", "é\xe2\x82x\xed\xa0\x80\xed\xa0\xf0\x9f\x98", "\x80h"),
			record(1, "\xc0\x80\xe0\x80\x80", "\xf4\x90\x80\x80\xf0\x80\xf5\ufffd\n😀\xe2")),
		"marker":                        control("\x00\x00\x00\x01", "\x00\x00\x00\x00\x00\x05"),
		"marker cut":                    control("\x00\x00\x00\x01", "\x00\x00\x00"),
		"marker version negative":       control("\x00\x00\x00\x01", "\xff\xff\x00\x00\x00\x05"),
		"control key short":             control("\x00\x00", ""),
		"control type unknown":          control("\x00\x00\x00\x63", null),
		"control value null":            control("\x00\x00\x00\x03", null),
		"old messages":                  old,
		"old message, bad checksum":     put(old, 26, 'X'),
		"old message, unknown codec":    put(old, 17, 5),
		"old message, zstd":             put(old, 17, 4),
		"wrapper":                       wrap(1, 0),
		"wrapper, stamped in place":     wrap(9, 0),
		"wrapper, rewritten":            wrap(9, 8),
		"wrapped message, bad checksum": message(0, 0, 1, 0, gzipped(put(old[:27], 26, 'X'))),
		"wrapped message cut":           message(0, 0, 1, 0, gzipped(old[:27], old[:26])),
		"old message, value short":      put(old, 25, 0),
		"wrapper, bad checksum":         put(wrap(1, 0), 12, 0),
	}
}

func indexCases() []testCase {
	var cases []testCase
	add := func(name, file string, f files) {
		cases = append(cases, testCase{name, "--files " + file, f}, testCase{name + ", sanity", "--index-sanity-check --files " + file, f})
	}
	for name, x := range (files{
		"sound": soundIndex, "empty": nil, "padded": join(soundIndex, zeros(1<<14)), "all padding": zeros(80),
		"cut": soundIndex[:13], "wrong offset": offsetEntry(2, batchSize), "negative offset": offsetEntry(-1, 0),
		"inside a batch": join(soundIndex[:8], offsetEntry(5, 100)), "at the end": offsetEntry(5, 3*batchSize),
		"past the end": offsetEntry(5, 9999), "negative position": offsetEntry(3, -1),
	}) {
		add("index "+name, "0.index", files{"0.index": x})
		cases = append(cases, testCase{"time index beside index " + name, "--files 0.timeindex", files{"0.index": x, "0.timeindex": soundTimes}})
	}
	for name, x := range (files{
		"empty": nil, "padded": join(soundTimes, zeros(120)), "all padding": zeros(120), "cut": soundTimes[:20],
		"wrong timestamp": timeEntry(9, 3), "wrong offset": timeEntry(1003, 2), "past the end": timeEntry(1003, 99),
		"negative offset": timeEntry(1003, -1), "out of order": join(soundTimes[12:], soundTimes[:12]),
	}) {
		add("time index "+name, "0.timeindex", files{"0.index": soundIndex, "0.timeindex": x})
	}
	beside := func(log []byte) files { return files{"0.log": log, "0.index": soundIndex, "0.timeindex": soundTimes} }
	return append(cases, []testCase{
		{"indexes, verify only", "--files 0.index,0.timeindex --verify-index-only", beside(sound)},
		{"indexes, zero tail", "--files 0.index,0.timeindex", beside(join(sound, zeros(99)))},
		{"indexes, torn tail", "--files 0.timeindex,0.index", beside(sound[:200])},
		{"indexes, bad records", "--files 0.index,0.timeindex", beside(put(sound, 2*batchSize+61, 2))},
		{"index, batch too large", "--files 0.index --max-message-size 78", beside(sound)},
		{"index, batch just fits", "--files 0.index --max-message-size 79", beside(sound)},
		{"index, negative size", "--files 0.index --max-message-size -1", beside(sound)},
		{"index without log", "--files 1.index", files{"1.index": nil}},
		{"index with a longer name", "--files 0.old.index", files{"0.old.index": soundIndex}},
		{"time index without index", "--files 0.timeindex", files{"0.timeindex": soundTimes}},
		{"aborts cut", "--files 0.txnindex", files{"0.txnindex": join(abortEntry(0), zeros(33))}},
		{"aborts of version 1", "--files 0.txnindex", files{"0.txnindex": join(abortEntry(0), abortEntry(1))}},
		{"producers", "--files p.snapshot", files{"p.snapshot": snapshotOf(producer(5, 5, 3), producer(0, 9, -1), producer(-1, -1, -4))}},
		{"producers, bad checksum", "--files 0.snapshot,0.log", files{"0.snapshot": put(snapshotOf(producer(5, 5, 3)), 20, 9)}},
		{"producers, empty file", "--files 0.snapshot", files{"0.snapshot": nil}},
	}...)
}

func commandLineCases() []testCase {
	const class = " org.apache.kafka.tools.api."
	var cases []testCase
	for _, args := range []string{
		"", "--version", "--print-data-log", "--files", "--files=", "--files ,", "--files=0.log", "-files 0.log", "--file 0.log",
		"--files 0.log --files 0.log", "--files 0.log --nonsense", "--files --deep-iteration", "x --files 0.log - y",
		"--files 0.log -- --deep-iteration", "--files 0.log --deep-iteration=false --deep-iteration", "--files .//0.log/,,0.log,,",
		"--files 0.log --max-bytes 0", "--files 0.log --max-bytes 157", "--files 0.log --max-bytes=+0158", "--files 0.log --max-bytes -1",
		"--files 0.log --skip-record-metadata", "--files 0.log --skip-record-metadata --deep-iteration",
		"--key-decoder-class --files 0.log --skip-record-metadata", "--files 0.log --value-decoder-class" + class + "StringDecoder",
		"--files 0.log --value-decoder-class" + class + "LongDecoder",
		"--files 0.log --cluster-metadata-decoder --offsets-decoder --value-decoder-class x.Y",
		"--files 0.log --remote-log-metadata-decoder --skip-record-metadata",
		"--files 0.log,1.log,0.log", "--files 0.index", "--files 0.timeindex", "--files 0.txnindex", "--files 0.snapshot",
		"--files x.txnindex", "--files leader-epoch-checkpoint,0.log.deleted,0.LOG,.",
	} {
		cases = append(cases, testCase{"arguments [" + args + "]", args, nil})
	}
	for _, name := range []string{
		"copy.log", ".log", "-7.x.log", "99999999999999999999.log", "bootstrap.checkpoint", "0.checkpoint",
		"00000000000000000006_0000000002.x.checkpoint",
	} {
		cases = append(cases, testCase{"name " + name, "--files " + name, files{name: sound}})
	}
	return append(cases,
		testCase{"directory", "--files 1.log", files{"1.log/0.log": sound}},
		testCase{"numbers", "--files 0.log --key-decoder-class" + class + "IntegerDecoder --value-decoder-class" + class + "LongDecoder",
			files{"0.log": batchOf(0, 0, 2, record(0, "\xff\xff\xff\xfe", "\x00\x00\x00\x01\x00\x00\x00\x00"), record(1, "12345", "123456789"))}},
		testCase{"decoder without a key", "--files 0.log --offsets-decoder", files{"0.log": batchOf(0, 0, 1, record(0, null, "v"))}},
		testCase{"bare control record", "--files 0.log --print-data-log --skip-record-metadata", files{"0.log": batchOf(0, 0x30, 1, first)}},
	)
}
