// Package workload has Kafka's own log and cleaner classes write healthy
// partitions, without a broker. A seed decides the whole life of a partition on
// two brokers: producers, replication, elections, restarts, compaction and
// retention. The program that does so is under java/.
package workload

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"logtool/scripts/internal/broker"
)

//go:embed java/*.java
var sources embed.FS

// Generate writes two replicas for each seed, into log directories that it makes
// under out. They are named for how their brokers ended, and for the node:
//
//	stopped.1, stopped.2   a clean stop
//	killed.1, killed.2     kill -9, so the checkpoints lag
//	stopped-deleting.N, killed-deleting.N   the same, with .deleted files left
func Generate(ctx context.Context, kafka *broker.Kafka, out string, seeds []int) (err error) {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	classes, err := os.MkdirTemp("", "logtool-classes-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(classes)) }()
	if err := compile(ctx, kafka, classes); err != nil {
		return err
	}
	scratch, err := scratchDir()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()

	args := []string{out, scratch}
	for _, seed := range seeds {
		args = append(args, strconv.Itoa(seed))
	}
	if output, err := kafka.Program(ctx, classes, "Main", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("run the workloads: %w\n%s", err, output)
	}
	return nil
}

// Seeds lists n seeds from first on.
func Seeds(first, n int) []int {
	seeds := make([]int, n)
	for i := range seeds {
		seeds[i] = first + i
	}
	return seeds
}

func compile(ctx context.Context, kafka *broker.Kafka, dir string) error {
	if err := os.CopyFS(dir, sources); err != nil {
		return err
	}
	files, err := fs.Glob(sources, "java/*.java")
	if err != nil {
		return err
	}
	for i, name := range files {
		files[i] = filepath.Join(dir, name)
	}
	return kafka.Compile(ctx, dir, files)
}

// scratchDir prefers memory, since Kafka syncs at every roll, cleaning and epoch.
func scratchDir() (string, error) {
	const pattern = "logtool-workload-"
	if dir, err := os.MkdirTemp("/dev/shm", pattern); err == nil {
		return dir, nil
	}
	return os.MkdirTemp("", pattern)
}
