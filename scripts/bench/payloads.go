//go:build linux

package main

import (
	"bufio"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

var exported = shape{segments: 1, perBatch: 60, bytes: 512 << 20}

// parquet writes and syncs its files, and so does its peer.
func (b *bench) parquet() error {
	m, err := b.partition("exported-0", exported)
	if err != nil {
		return err
	}
	lake, packed := filepath.Join(b.work, "lake"), filepath.Join(b.work, "dump.jsonl.zst")
	clean := func() error { return errors.Join(os.RemoveAll(lake), os.RemoveAll(packed)) }
	ours := b.logtool("dump", m.dir, "--format", "parquet", "--output", lake).after(clean)
	theirs := program("bash", "-c", `set -o pipefail; "$0" dump "$1" --json | zstd -q -1 -o "$2" && sync "$2" || exit 2`, filepath.Join(b.work, "logtool"), m.dir, packed)
	_, err = ours.output()
	return errors.Join(err,
		program("duckdb", "-no-init", "-list", "-c", fmt.Sprintf(`SELECT count(DISTINCT "offset"), sum(octet_length(value)) FROM '%s/*/*/*.parquet'`, lake)).
			prints(fmt.Sprintf("%d|%d\n", m.records, m.records*valueBytes)),
		compare("`dump --format parquet`, 512 MiB", ours, "`dump --json \\| zstd -1`", theirs.after(clean)),
		clean())
}

const (
	avroRecords = 2_000_000
	// The fields of appendValue.
	orderSchema = `{"type":"record","name":"Order","fields":[{"name":"id","type":"long"},{"name":"user","type":"string"},
		{"name":"status","type":{"type":"enum","name":"Status","symbols":["order","paid","shipped","refund"]}},{"name":"sku","type":"string"},
		{"name":"qty","type":"int"},{"name":"price","type":"double"},{"name":"currency","type":"string"},{"name":"region","type":["null","string"]},
		{"name":"paid","type":"boolean"},{"name":"rev","type":"int"},{"name":"at","type":"long"},{"name":"note","type":"string"}]}`
)

func appendOrder(dst []byte, random *rand.Rand) []byte {
	number := func(n int) { dst = binary.AppendVarint(dst, int64(n)) }
	text := func(s string) { dst = append(binary.AppendVarint(dst, int64(len(s))), s...) }
	dst = append(dst, 0, 0, 0, 0, 1)
	number(random.IntN(1e9))
	text(fmt.Sprint("u-", random.IntN(1e5)))
	number(random.IntN(4))
	text(fmt.Sprintf("%x", random.Uint32()))
	number(random.IntN(20))
	dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(float64(random.IntN(50000))/100))
	text("EUR")
	number(1)
	text(fmt.Sprint("eu-", random.IntN(9)))
	dst = append(dst, 1)
	number(random.IntN(99))
	number(random.IntN(1e6))
	var note strings.Builder
	for note.Len() < 96 {
		note.WriteString(words[random.IntN(len(words))] + " ")
	}
	text(note.String())
	return dst
}

func (b *bench) avro() error {
	input, dir, schema := filepath.Join(b.work, "orders.jsonl"), filepath.Join(b.work, "avro-0"), filepath.Join(b.work, "order.avsc")
	f, err := os.Create(input)
	if err != nil {
		return err
	}
	w, random := bufio.NewWriter(f), rand.New(rand.NewPCG(5, 6))
	for range avroRecords {
		_, _ = fmt.Fprintf(w, `{"value_base64":"%s"}`+"\n", base64.StdEncoding.EncodeToString(appendOrder(nil, random))) // Flush reports a failure
	}
	load := b.logtool("append", dir, "--json")
	load.stdin = input
	if err := errors.Join(w.Flush(), f.Close(), os.WriteFile(schema, []byte(orderSchema), 0o644), load.prints(fmt.Sprintf(`"records":%d,`, avroRecords)), os.Remove(input)); err != nil {
		return err
	}
	ours := b.logtool("dump", dir, "--json", "--schemas", schema) // a record left as bytes fails the run
	return errors.Join(
		ours.prints(`"decoded":{"value_schema_id":1,"value":{"id":`),
		compare("`dump --json --schemas`, 2 million Avro records", ours, "`dump --json`", b.logtool("dump", dir, "--json")),
		os.RemoveAll(dir))
}
