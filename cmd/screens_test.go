package cmd_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"logtool/cmd"
	"logtool/pkg/segment/batch"
)

func TestTextStaysWithinAFewScreens(t *testing.T) {
	const many, screens = 120, 100
	lines := func(args ...string) int {
		var out strings.Builder
		if code := cmd.Run(args, nil, &out, io.Discard); code != 0 {
			t.Fatalf("%v: exit %d\n%s", args, code, &out)
		}
		return strings.Count(out.String(), "\n")
	}
	record := func(offset int64) []byte {
		b := batch.New(offset, batch.None, batch.Record{Offset: offset, Timestamp: 1})
		data, err := b.Encode(nil)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	dir := t.TempDir()
	long := filepath.Join(dir, "orders-0")
	for i := range int64(many) {
		short := filepath.Join(dir, fmt.Sprint("orders-", i))
		for path, offset := range map[string]int64{short: 0, long: i} {
			if err := errors.Join(os.MkdirAll(path, 0o755), os.WriteFile(filepath.Join(path, fmt.Sprintf("%020d.log", offset)), record(offset), 0o644)); err != nil {
				t.Fatal(err)
			}
		}
	}
	lines("recover", dir)
	for _, args := range [][]string{{"stat", dir}, {"stat", dir, "--deep"}, {"stat", long}, {"lookup-ts", dir, "latest"}, {"undo", dir, "--list"}} {
		if some, all := lines(args...), lines(append(args, "--all")...); some > screens || all < many {
			t.Errorf("%v: %d lines, and %d with --all", args, some, all)
		}
	}
}
