//go:build linux

// Timed runs a command, writes what it cost to descriptor 3, and exits as it did.
// The line has the wall and CPU times in nanoseconds and the peak memory in KiB.
//
// Linux counts in a command's peak that of the process which started it. The
// benchmark grows large; this stays at about 2 MiB.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"syscall"
	"time"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: timed COMMAND [ARGUMENT]... 3>FILE")
	}
	const report = 3
	syscall.CloseOnExec(report)
	c := exec.Command(os.Args[1], os.Args[2:]...)
	c.Stdin, c.Stdout, c.Stderr = os.Stdin, os.Stdout, os.Stderr
	start := time.Now()
	err := c.Run()
	wall, state := time.Since(start), c.ProcessState
	if state == nil || !state.Exited() {
		log.Fatal(err)
	}
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if _, err := fmt.Fprintf(os.NewFile(report, "descriptor 3"), "%d %d %d\n", wall, state.UserTime()+state.SystemTime(), peak); err != nil {
		log.Fatal(err)
	}
	os.Exit(state.ExitCode())
}
