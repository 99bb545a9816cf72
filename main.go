// Logtool inspects and repairs Apache Kafka's segment files offline.
package main

import (
	"os"

	"logtool/cmd"
)

func main() {
	os.Exit(cmd.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
