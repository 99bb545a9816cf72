//go:build linux

package main

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
)

// metric runs a Go benchmark of pkg/partition so many times, and gives what it reports in each unit, sorted.
func metric(name, length string, runs int, units ...string) ([][]float64, error) {
	out, err := exec.Command("go", "test", "./pkg/partition", "-run", "^$", "-bench", name, "-benchtime", length, "-count", fmt.Sprint(runs)).CombinedOutput()
	values := make([][]float64, len(units))
	for i, unit := range units {
		for _, match := range regexp.MustCompile(`([0-9.]+) `+unit).FindAllSubmatch(out, -1) {
			value, parseErr := strconv.ParseFloat(string(match[1]), 64)
			values[i], err = append(values[i], value), errors.Join(err, parseErr)
		}
		if slices.Sort(values[i]); err != nil || len(values[i]) != runs {
			return nil, errors.Join(fmt.Errorf("%s did not report %s %d times:\n%s", name, unit, runs, out), err)
		}
	}
	return values, nil
}

func library() error {
	const runs = 3
	for _, row := range []struct {
		call, name, length string
		records            float64 // in an operation
	}{
		{"`Append`, one caller", "^BenchmarkAppend$/^callers=1$", "200000x", 1},
		{"`Append`, 64 callers", "^BenchmarkAppend$/^callers=64$", "200000x", 1},
		{"`AppendBatch`, 1,024 records a call", "^BenchmarkAppendBatch$", "2000x", 1024},
		{"`Append` with `SyncEveryAppend`, one caller", "^BenchmarkSyncEveryAppend$/^callers=1$", "1s", 1},
		{"the same, 64 callers", "^BenchmarkSyncEveryAppend$/^callers=64$", "1s", 1},
		{"`Records`, one record a batch", "^BenchmarkRead$/^batch=1$/^Records$", "1s", 1},
		{"`ReadRecordAt` in order, one record a batch", "^BenchmarkRead$/^batch=1$/^ReadRecordAt$", "1s", 1},
		{"`Records`, 100 a batch", "^BenchmarkRead$/^batch=100$/^Records$", "1s", 1},
		{"`ReadRecordAt` in order, 100 a batch", "^BenchmarkRead$/^batch=100$/^ReadRecordAt$", "1s", 1},
	} {
		times, err := metric(row.name, row.length, runs, "ns/op")
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %s | %s |\n", row.call, rounded(row.records*1e9/times[0][0]), rounded(row.records*1e9/times[0][runs/2]))
	}
	// Each reports the peak of its process, so they run apart.
	compact, err1 := metric("^BenchmarkCompact$", "1x", 1, "peak-MiB")
	idle, err2 := metric("^BenchmarkIdlePartitions$", "1x", 1, "peak-MiB", "idle-cpu-ms")
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	fmt.Printf("\nIn one run each, compacting 1 GiB with a million keys peaked at %.0f MiB, and a thousand open, idle partitions took %.0f MiB and\n%.1f ms of CPU time in ten seconds.\n",
		compact[0][0], idle[0][0], idle[1][0])
	return nil
}

// rounded keeps three digits.
func rounded(rate float64) string {
	rate, _ = strconv.ParseFloat(fmt.Sprintf("%.3g", rate), 64) // it reads what it has printed
	return humanize.Comma(int64(rate))
}
