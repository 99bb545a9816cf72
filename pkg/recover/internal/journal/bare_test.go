package journal

import (
	"errors"
	"slices"
	"syscall"
	"testing"

	"logtool/pkg/recover/internal/plan"
)

func TestFullDiskRecordsALossAfterTheCut(t *testing.T) {
	const was, becomes = "0\n1\nt 0 3\n", "0\n1\nt 0 1\n"
	for _, c := range []struct {
		name          string
		before, after files
		lines         []plan.Change
		left          []string
		err           error
	}{
		{"the cut makes room", files{logA: dataA, points: was}, files{logA: "a", points: becomes, lost: "1"}, []plan.Change{lower(1)}, nil, nil},
		{"the line stays as a witness", files{logA: "abc", points: was}, files{logA: "a", points: was}, []plan.Change{lower(1)}, []string{abs(lost), abs(points)}, nil},
		{"no witness would stay", files{logA: "abc"}, files{logA: "abc"}, nil, nil, syscall.ENOSPC},
	} {
		t.Run(c.name, func(t *testing.T) {
			disk := mountDisk(t, c.before)
			disk.SetFree("logs", 0)
			var b Batch
			run := b.Apply(t.Context(), plan.Plan{Place: place, Changes: append(c.lines, put(lost, "1"), part(logA, logA, 1))}, Options{NoUndo: true})
			if b.Finish(); !errors.Is(run.Err, c.err) || !slices.Equal(run.Left, c.left) {
				t.Errorf("it left %q: %v", run.Left, run.Err)
			}
			holds(t, disk, c.after)
		})
	}
}
