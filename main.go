// Logtool inspects and repairs Apache Kafka's segment files offline.
package main

import (
	"os"
	"runtime/debug"

	"logtool/cmd"
)

// Near this, the collector works harder rather than let the heap double.
const memoryGoal = 100 << 20

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryGoal)
	}
	os.Exit(cmd.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
