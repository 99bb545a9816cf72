package crashtest

import (
	"bytes"
	"errors"
	"fmt"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/recover"
	"path/filepath"
	"slices"
	"testing"
)

// One damaged log is judged alike in memory, in a directory and on standard input.
func TestEverySourceIsJudgedAlike(t *testing.T) {
	name := file(orders, 100, layout.Log)
	disk := build(t)
	data := bytes.Clone(disk.Tree()[name].Data)
	data[len(data)/2] ^= 0xff
	copy(data[70:], "other bytes")
	on(disk, func() { builder{t, disk}.write(name, string(data)) })
	path := filepath.Join(t.TempDir(), layout.Name(100, layout.Log))
	fixture.Write(t, path, data)

	var inMemory *recover.Report
	var err1 error
	on(disk, func() { inMemory, err1 = recover.Verify(t.Context(), []string{abs(name)}, recover.Options{}) })
	inDirectory, err2 := recover.Verify(t.Context(), []string{path}, recover.Options{})
	streamed, err3 := recover.VerifyStream(t.Context(), bytes.NewReader(data), "-", recover.Options{})
	fixture.Must(t, errors.Join(err1, err2, err3))
	verdict := func(r *recover.Report) (ranges []string) {
		for _, f := range r.Findings {
			if f.Length != nil {
				ranges = append(ranges, fmt.Sprint(f.Code, *f.Position, *f.Length, f.Message, r.Batches))
			}
		}
		return ranges
	}
	if want := verdict(inDirectory); len(want) != 2 || !slices.Equal(verdict(inMemory), want) || !slices.Equal(verdict(streamed), want) {
		t.Errorf("in a directory %q\nin memory %q\nstreamed %q", want, verdict(inMemory), verdict(streamed))
	}
}
