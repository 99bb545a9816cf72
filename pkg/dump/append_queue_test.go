package dump

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs/memfs"
)

// slowAppend appends to a simulated disk, on which each write to the log takes a
// tenth of a second and write number failAt fails. It returns the lines that the log then holds.
func slowAppend(ctx context.Context, t *testing.T, r io.Reader, failAt int) (lines []byte, err error) {
	root, err := filepath.Abs("/simulated")
	fixture.Must(t, err)
	disk, dir, writes := memfs.New(root), filepath.Join(root, "data", "orders-0"), 0
	defer disk.Mount()()
	fixture.Must(t, disk.Mkdir(filepath.Dir(dir)))
	disk.Hook = func(op memfs.Op) error {
		if op.Kind == memfs.Write && filepath.Ext(op.Path) == layout.Log {
			time.Sleep(100 * time.Millisecond)
			if writes++; writes == failAt {
				return syscall.EIO
			}
		}
		return nil
	}
	result, err := Append(ctx, dir, r, Input{})
	log, readErr := source.ReadFile(disk, layout.Path(dir, 0, layout.Log))
	if readErr != nil {
		t.Fatal(err, readErr)
	}
	records := appendedRecords(t, log)
	if result.Records != int64(len(records)) {
		t.Errorf("it reports %d records, and wrote %d", result.Records, len(records))
	}
	for _, record := range records {
		lines = append(append(lines, record.Value...), '\n')
	}
	return lines, err
}

func TestAppendToASlowDiskKeepsABeginningOfItsInput(t *testing.T) {
	var input []byte
	for i := range 12_000 {
		input = fmt.Appendf(input, "%01000d\n", i)
	}
	for _, c := range []struct {
		name      string
		failAt    int
		cancelled bool
		want      error
	}{
		{"all is written", 0, false, nil},
		{"nothing follows a failed write", 2, false, syscall.EIO},
		{"waiting for the disk is not idle input", 0, true, context.Canceled},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				if c.cancelled {
					cancel()
				}
				lines, err := slowAppend(ctx, t, bytes.NewReader(input), c.failAt)
				if !errors.Is(err, c.want) || len(lines) == 0 || !bytes.HasPrefix(input, lines) || (len(lines) == len(input)) != (err == nil) {
					t.Errorf("got %v and %d of %d bytes, which start the input: %t", err, len(lines), len(input), bytes.HasPrefix(input, lines))
				}
			})
		})
	}
}
