package dump

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/segment/batch"
)

// lakeOf lists every file in the folders, with its offsets.
func lakeOf(t *testing.T, dir string) (files string) {
	for _, path := range fixture.Glob(t, dir, "*/*/*") {
		rows, err := parquet.ReadFile[struct {
			Offset int64 `parquet:"offset"`
		}](path)
		fixture.Must(t, err)
		files += fmt.Sprint(rows)
	}
	return strings.NewReplacer("{", "", "}", "").Replace(files)
}

func counted(t *testing.T, name string, first, end int64) string {
	var records []batch.Record
	for i := first; i < end; i++ {
		records = append(records, batch.Record{Value: fmt.Append(nil, i)})
	}
	return partitionOf(t, name, first, records...)
}

func TestRerunsNeitherRepeatNorLoseARecord(t *testing.T) {
	data, lake := counted(t, "t-0", 0, 8), t.TempDir()
	for _, step := range []struct {
		from, to   int64
		grep, want string
		refused    bool
	}{
		{2, 5, "2|4", "[2 4]", false},
		{2, 5, "", "[2 3 4]", false},
		{2, 5, "", "[2 3 4]", false},
		{2, 4, "", "[2 3 4]", true},
		{0, 8, "[^3]", "[2 3 4]", true},
		{4, 8, "", "[2 3 4]", true},
		{5, 7, "", "[2 3 4][5 6]", false},
		{0, 1, "", "[0][2 3 4][5 6]", false},
		{1, 8, "", "[0][1 2 3 4 5 6 7]", false},
	} {
		_, said, result := outcome(t, Options{Format: Parquet, Output: lake, From: &step.from, To: &step.to, Grep: regexp.MustCompile(step.grep)}, data)
		if got := lakeOf(t, lake); got != step.want || strings.Contains(said, "an earlier run wrote it") != step.refused || (result.Rows == 0) != step.refused {
			t.Fatalf("%+v: %s, %+v\n%s", step, got, result, said)
		}
	}
}

func TestOneReplicaIsWritten(t *testing.T) {
	short, long, lake := counted(t, "t-0", 0, 4), counted(t, "t-0", 2, 7), t.TempDir()
	for _, path := range fixture.Glob(t, long, "0*") { // as if retention had taken the first segment
		fixture.Must(t, os.Rename(path, filepath.Join(long, "00000000000000000002"+filepath.Ext(path))))
	}
	_, said, result := outcome(t, Options{Format: Parquet, Output: lake}, short, long, long)
	if got := lakeOf(t, lake); got != "[2 3 4 5 6]" || result.Rows != 5 || !strings.Contains(said, "lacks 2 offsets that another has, the first at 0") {
		t.Errorf("%s\n%s", got, said)
	}
	forked := partitionOf(t, "t-0", 0, batch.Record{Value: []byte("other")})
	_, said, result = outcome(t, Options{Format: Parquet, Output: lake}, short, forked, counted(t, "u-0", 0, 1))
	if !strings.Contains(said, "differ at offset 0") || result.Rows != 1 {
		t.Errorf("a fork: %+v, %s", result, said)
	}
	for dir, id := range map[string]string{short: "AAAAAAAAAAAAAAAAAAAAAg", long: "AAAAAAAAAAAAAAAAAAAAAw"} {
		fixture.Write(t, filepath.Join(dir, "partition.metadata"), []byte("version: 0\ntopic_id: "+id))
	}
	if _, said, _ := outcome(t, Options{Format: Parquet, Output: lake}, short, long); !strings.Contains(said, "not whole replicas") {
		t.Errorf("topics of one name: %s", said)
	}
}

func TestAStoppedExportLeavesNoFile(t *testing.T) {
	data, lake := partitionOf(t, "t-0", 0, batch.Record{Value: framed(1, "")}), t.TempDir()
	schema := filepath.Join(t.TempDir(), "a.avsc")
	fixture.Write(t, schema, []byte(`"int"`))
	folder := filepath.Join(lake, "topic=t", "partition=0")
	fixture.Must(t, os.MkdirAll(folder, 0o755))
	fixture.Write(t, filepath.Join(folder, ".logtool-killed"), nil)
	ctx, cancel := context.WithCancel(t.Context())
	result, err := Write(ctx, nil, []string{data}, Options{Format: Parquet, Output: lake, Schemas: schema, Warn: func(error) { cancel() }})
	if left, _ := os.ReadDir(folder); err == nil || result.Rows > 0 || len(left) > 0 {
		t.Errorf("%+v, %v, and %v", result, err, left)
	}
}
