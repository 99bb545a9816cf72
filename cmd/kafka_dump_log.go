package cmd

import (
	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/dumplog"
)

const dumpLogName = "kafka-dump-log"

// dumpLogCommand is for help and completion only. Run hands the command its
// arguments untouched, since it parses them as Kafka's tool does.
func dumpLogCommand() *cli.Command {
	c := &cli.Command{
		Name: dumpLogName, ArgsUsage: "--files FILE[,FILE...]", Usage: "stand in for kafka-dump-log.sh",
		Description: `Takes the flags of Kafka's tool, and prints its standard output.
"logtool kafka-dump-log --help" describes them.

  logtool kafka-dump-log --files 00000000000000000000.log --print-data-log`,
	}
	for _, name := range dumplog.Flags() {
		c.Flags = append(c.Flags, &cli.BoolFlag{Name: name, Hidden: true})
	}
	return c
}
