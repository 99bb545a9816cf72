//go:build linux

package main

import (
	"fmt"
	"time"
)

const (
	besideColumns  = "| Work | logtool | Cores | Memory | Beside | Its time | Ratio |\n|---|--:|--:|--:|---|--:|--:|"
	codecColumns   = "| Work | logtool | Cores | " + kafkaName + " | Ratio | The codec alone, on one core |\n|---|--:|--:|--:|--:|--:|"
	libraryColumns = "| Call | Best, records a second | Median |\n|---|--:|--:|"
)

func tenthColumns(work string) string {
	return "| " + work + " | logtool | Memory | A tenth of that | Ratio |\n|---|--:|--:|--:|--:|"
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f s", d.Seconds()) }

func (t timing) cores() float64 { return t.cpu.Seconds() / t.wall.Seconds() }

func ratio(ours, theirs time.Duration) string {
	if theirs > 3*ours {
		return fmt.Sprintf("%.1f× as fast", theirs.Seconds()/ours.Seconds())
	}
	return fmt.Sprintf("%.2f× its time", ours.Seconds()/theirs.Seconds())
}

// printRow prints one of besideColumns.
func printRow(work string, ours timing, beside string, theirs time.Duration) {
	fmt.Printf("| %s | %s | %.1f | %d MiB | %s | %s | %s |\n", work, seconds(ours.wall), ours.cores(), ours.rss>>10, beside, seconds(theirs), ratio(ours.wall, theirs))
}

// printTenth prints CPU times, as one of tenthColumns.
func printTenth(work string, whole, tenth timing) {
	fmt.Printf("| %s | %s | %d MiB | %s | %.1f× |\n", work, seconds(whole.cpu), whole.rss>>10, seconds(tenth.cpu), whole.cpu.Seconds()/tenth.cpu.Seconds())
}

// compare races two jobs and prints their row.
func compare(work string, ours job, beside string, theirs job) error {
	t, err := race(ours, theirs)
	if err == nil {
		printRow(work, t[0], beside, t[1].wall)
	}
	return err
}
