// Command workloads has Kafka's own classes write healthy log directories:
//
//	go run ./scripts/workloads OUT SEEDS...
//
// Each of SEEDS is a number or a range, such as 0-499. It needs Java 17, and
// Maven the first time.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"logtool/scripts/internal/broker"
	"logtool/scripts/internal/workload"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "workloads:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) < 2 {
		return errors.New("usage: workloads OUT SEED|FIRST-LAST [more seeds]")
	}
	var seeds []int
	for _, arg := range args[1:] {
		more, err := parseSeeds(arg)
		if err != nil {
			return err
		}
		seeds = append(seeds, more...)
	}
	kafka, err := broker.Install(ctx, broker.Current)
	if err != nil {
		return err
	}
	return workload.Generate(ctx, kafka, args[0], seeds)
}

func parseSeeds(arg string) ([]int, error) {
	from, to, isRange := strings.Cut(arg, "-")
	if !isRange {
		to = from
	}
	first, err1 := strconv.Atoi(from)
	last, err2 := strconv.Atoi(to)
	if err1 != nil || err2 != nil || last < first {
		return nil, fmt.Errorf("%q is neither a seed nor a range of them", arg)
	}
	return workload.Seeds(first, last-first+1), nil
}
