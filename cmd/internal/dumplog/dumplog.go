// Package dumplog is the kafka-dump-log command: the flags and exit status of
// Kafka's kafka-dump-log.sh, over package kafkadump.
package dumplog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"syscall"

	"logtool/pkg/dump/kafkadump"
)

// kafkaVersion is the release whose tool this one stands in for.
const kafkaVersion = "4.4.0"

// Run runs the command on the arguments after its name, and returns the exit
// status: Kafka's 0 or 1, or 2 for a failure that Kafka's tool does not have.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	err := run(ctx, args, stdout, stderr)
	if err == nil || errors.Is(err, syscall.EPIPE) || errors.Is(err, io.ErrClosedPipe) {
		return 0
	}
	say(stderr, err.Error())
	if errors.Is(err, kafkadump.ErrGaveUp) || errors.Is(err, errNeedsJVM) || ctx.Err() != nil {
		return 2
	}
	return 1
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	given, operands, err := parse(args)
	switch {
	case err != nil:
		return fmt.Errorf("%w; see logtool kafka-dump-log --help", err)
	case given.has("help"):
		return show(stdout, help())
	case given.has("version"):
		return show(stdout, kafkaVersion+"\n")
	}
	paths, err := given.files()
	if err != nil {
		return err
	}
	options, err := given.options()
	if err != nil {
		return err
	}
	if len(operands) > 0 {
		say(stderr, fmt.Sprintf("ignoring %q, as Kafka's tool does: --files takes one list, separated by commas", operands))
	}
	return kafkadump.Dump(ctx, stdout, stderr, paths, options)
}

func show(w io.Writer, text string) error {
	if _, err := io.WriteString(w, text); err != nil {
		return fmt.Errorf("%w: %w", kafkadump.ErrGaveUp, err)
	}
	return nil
}

// say prints one line, in which a file's name cannot drive the terminal.
func say(stderr io.Writer, message string) {
	var line strings.Builder
	for _, r := range message {
		if strconv.IsPrint(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	_, _ = fmt.Fprintln(stderr, "logtool kafka-dump-log:", line.String()) // there is nowhere to report a failure
}
