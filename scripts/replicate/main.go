// Command replicate makes one partition directory a replica of another, as a
// follower does, with the calls of package partition alone. It removes from the
// follower, for good, whatever the leader does not have.
//
//	go run ./scripts/replicate LEADER_DIR FOLLOWER_DIR
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"logtool/pkg/partition"
)

const fetchBytes = 1 << 20

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: replicate LEADER_DIR FOLLOWER_DIR")
	}
	if err := run(context.Background(), os.Stdout, os.Args[1], os.Args[2]); err != nil {
		log.Fatal("replicate: ", err)
	}
}

func run(ctx context.Context, out io.Writer, leaderDir, followerDir string) (err error) {
	if _, err := partition.OpenView(leaderDir); err != nil { // Open would make an empty one
		return err
	}
	leader, err := partition.Open(leaderDir, partition.Config{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, leader.Shutdown(ctx)) }()
	follower, err := partition.Open(followerDir, partition.Config{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, follower.Shutdown(ctx)) }()

	was := follower.HighWaterMark()
	if err := dropDiverged(ctx, leader, follower); err != nil {
		return err
	}
	agreed := follower.HighWaterMark()
	if err := catchUp(ctx, leader, follower); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "the follower ended at %d and agreed up to %d; it now starts at %d and is durable up to %d\n",
		was, agreed, follower.StartOffset(), follower.DurableWaterMark())
	return err
}

// dropDiverged truncates the follower until its last epoch ends no later than the leader's.
func dropDiverged(ctx context.Context, leader, follower *partition.Partition) error {
	for {
		epoch, end := follower.EndOfEpoch(math.MaxInt32)
		shared, theirs := leader.EndOfEpoch(epoch)
		_, ours := follower.EndOfEpoch(shared)
		if min(theirs, ours) >= end {
			return nil
		}
		err := follower.TruncateTo(ctx, min(theirs, ours))
		if inside, is := errors.AsType[*partition.InsideBatchError](err); is {
			err = follower.TruncateTo(ctx, inside.First)
		}
		if err != nil {
			return err
		}
	}
}

// catchUp copies what the leader has made durable, and deletes what it has deleted.
func catchUp(ctx context.Context, leader, follower *partition.Partition) error {
	start := leader.StartOffset()
	if end := follower.HighWaterMark(); end <= start {
		// Empty, and low enough for a first batch that begins below the leader's start.
		if err := errors.Join(follower.DeleteBefore(ctx, end), follower.TruncateTo(ctx, 0)); err != nil {
			return err
		}
	}
	for {
		raw, err := leader.ReadRaw(ctx, max(follower.HighWaterMark(), start), leader.DurableWaterMark(), fetchBytes)
		if err != nil {
			return err
		} else if len(raw.Data) == 0 {
			return errors.Join(follower.DeleteBefore(ctx, min(start, follower.HighWaterMark())), follower.Sync(ctx))
		}
		if _, _, err := follower.AppendRaw(ctx, raw.Data, true); err != nil {
			return err
		}
	}
}
