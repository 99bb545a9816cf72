//go:build interop

package interop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// tableRow is a record as both DuckDB and dump --json --base64 can give it.
type tableRow struct {
	Topic     string
	Partition int
	Offset    int64
	Timestamp int64
	Key       *string `json:"key_base64"`
	Value     *string `json:"value_base64"`
	Headers   []struct {
		Key   string
		Value *string `json:"value_base64"`
	} `json:",omitempty"`
	Decoded json.RawMessage `json:",omitempty"`
	Aborted bool
	Control string
}

func tableRows(t *testing.T, lines []byte) (rows []string) {
	for line := range bytes.Lines(lines) {
		if row := parse[tableRow](t, line); row.Control == "" {
			if string(row.Decoded) == "null" {
				row.Decoded = nil
			}
			text, err := json.Marshal(row)
			check(t, err)
			rows = append(rows, string(text))
		}
	}
	slices.Sort(rows)
	return rows
}

// askDuckDB runs a query in which "records" is the table under dir.
func askDuckDB(t *testing.T, mode, dir, query string) []byte {
	return outsideProgram(t, "duckdb", "-no-init", "-noheader", mode, "-c", "SET autoinstall_known_extensions = false",
		"-c", fmt.Sprintf("WITH records AS (FROM read_parquet('%s/*/*/*.parquet', hive_partitioning = true)) %s", dir, query))
}

func TestDuckDBReadsWhatShardsWrote(t *testing.T) {
	logs, lake := filepath.Join(testdata, "clean"), t.TempDir()
	for _, shard := range []string{"0/3", "1/3", "2/3", "1/3"} { // one worker is run again
		logtool(t, "dump", logs, "--format", "parquet", "--output", lake, "--shard", shard)
	}
	got := askDuckDB(t, "-list", lake, `SELECT json_object('topic', topic, 'partition', partition, 'offset', "offset",
		'timestamp', coalesce(epoch_ms(timestamp), -1), 'key_base64', base64(key), 'value_base64', base64(value),
		'headers', [{key: h.key, value_base64: base64(h.value)} FOR h IN headers], 'decoded', decoded::JSON, 'aborted', aborted) FROM records`)
	want := tableRows(t, logtool(t, "dump", logs, "--json", "--base64"))
	for _, feature := range []string{`"Aborted":true`, `"Decoded":`, `"Headers":`, `"key_base64":null`, `"value_base64":""`, `"value_base64":null`} {
		if !slices.ContainsFunc(want, func(row string) bool { return strings.Contains(row, feature) }) {
			t.Errorf("no record has %s", feature)
		}
	}
	sameLines(t, "DuckDB's rows", tableRows(t, got), want)
}

func TestDuckDBReadsManyGroupsAndOddRecords(t *testing.T) {
	const many = 150_000
	work := t.TempDir()
	long, odd, lake := filepath.Join(work, "long-7"), filepath.Join(work, "odd one"), filepath.Join(work, "lake")
	run(t, strings.NewReader(strings.Repeat(strings.Repeat("x", 500)+"\n", many)), "append", long, "--header", "a=b").exits(t, 0)
	run(t, strings.NewReader(`{"timestamp":-1,"value_base64":"AAAAAAEGb25l"}
{"timestamp":9223372036854775807,"value":null,"headers":[{"key_base64":"/w==","value":null}]}
{"timestamp":5,"value_base64":"AAAAAAEG"}`), "append", odd, "--json").exits(t, 0)
	schema := filepath.Join(work, "text.avsc")
	check(t, os.WriteFile(schema, []byte(`"string"`), 0o644))
	logtool(t, "dump", long, "--format", "parquet", "--output", lake)
	run(t, nil, "dump", long, "--format", "parquet", "--output", lake, "--to", decimal(many-1)).exits(t, 2) // the last group tells
	run(t, nil, "dump", long, odd, "--format", "parquet", "--output", lake, "--schemas", schema).exits(t, 1)

	got := askDuckDB(t, "-list", lake, `SELECT count(DISTINCT "offset"), sum(octet_length(value)), sum(len(headers)) FROM records WHERE topic = 'long' AND partition = 7`)
	got = append(got, askDuckDB(t, "-list", lake, `SELECT topic, partition, epoch_ms(timestamp), headers[1].key, decoded->>'$.value', note FROM records WHERE topic <> 'long' ORDER BY "offset"`)...)
	sameLines(t, "DuckDB's answers", strings.Split(strings.TrimSpace(string(got)), "\n"), []string{
		fmt.Sprintf("%d|%d|%[1]d", many, 500*many),
		"odd one|NULL|NULL|NULL|one|NULL",
		"odd one|NULL|NULL|\uFFFD|NULL|the timestamp 9223372036854775807 is out of range",
		"odd one|NULL|5|NULL|NULL|the value does not fit schema 1: it ends too soon",
	})
}
