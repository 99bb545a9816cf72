package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Replicas is what a broker says of a partition.
type Replicas struct {
	TopicID     [16]byte
	Leader      int32 // -1 is none
	LeaderEpoch int32
	All, InSync []int32
}

// Replicas asks once, and does not wait for the partition to be served.
func (c *Client) Replicas(ctx context.Context, topic string, partition int32) (Replicas, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	response, err := request.RequestWith(ctx, c)
	if err != nil {
		return Replicas{}, err
	}
	for _, t := range response.Topics {
		if err := kerr.ErrorForCode(t.ErrorCode); err != nil {
			return Replicas{}, err
		}
		for _, p := range t.Partitions {
			if p.Partition == partition {
				return Replicas{t.TopicID, p.Leader, p.LeaderEpoch, p.Replicas, p.ISR}, nil
			}
		}
	}
	return Replicas{}, kerr.UnknownTopicOrPartition
}

// AwaitISR returns once the partition has a leader and exactly those nodes are in
// sync or, with none given, all its replicas. The context bounds the wait.
func (c *Client) AwaitISR(ctx context.Context, topic string, partition int32, nodes ...int32) (Replicas, error) {
	sorted := func(ids []int32) []int32 { return slices.Sorted(slices.Values(ids)) }
	var last Replicas
	for {
		r, err := c.Replicas(ctx, topic, partition)
		if err == nil {
			last = r
		}
		want := nodes
		if want == nil {
			want = r.All
		}
		if err == nil && r.Leader >= 0 && slices.Equal(sorted(r.InSync), sorted(want)) {
			return r, nil
		}
		select {
		case <-ctx.Done():
			return r, fmt.Errorf("%s-%d has leader %d and %v of %v in sync: %w", topic, partition, last.Leader, last.InSync, last.All, errors.Join(ctx.Err(), err))
		case <-time.After(pollInterval):
		}
	}
}

// Commit stores a group's offset, as a consumer outside the group would.
func (c *Client) Commit(ctx context.Context, group, topic string, partition int32, offset int64) error {
	var offsets kadm.Offsets
	offsets.AddOffset(topic, partition, offset, -1)
	return c.Admin().CommitAllOffsets(ctx, group, offsets)
}

// Committed returns a group's offset, or -1.
func (c *Client) Committed(ctx context.Context, group, topic string, partition int32) (int64, error) {
	offsets, err := c.Admin().FetchOffsets(ctx, group)
	if found, ok := offsets.Lookup(topic, partition); ok {
		return found.At, errors.Join(err, found.Err)
	}
	return -1, err
}

// leader finds the broker that serves a partition, and the topic's id.
func (c *Client) leader(ctx context.Context, topic string, partition int32) (*kgo.Broker, [16]byte, error) {
	r, err := c.Replicas(ctx, topic, partition)
	if err == nil && r.Leader < 0 {
		err = kerr.LeaderNotAvailable
	}
	return c.Broker(int(r.Leader)), r.TopicID, err
}
