// Logtool inspects and repairs Apache Kafka's segment files offline.
package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"logtool/cmd"
)

// Near this, the collector works harder rather than let the heap double. With the
// program's own code, the process then stays under 128 MiB.
const memoryGoal = 108 << 20

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryGoal)
	}
	if os.Getenv("GOGC") == "" {
		putOffFirstCollection()
	}
	os.Exit(cmd.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// putOffFirstCollection lets the heap reach 16 MiB before it, in place of 4. Many
// commands are over by then, and a collection would cost them a twentieth of their time.
func putOffFirstCollection() {
	usual := debug.SetGCPercent(400)
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
