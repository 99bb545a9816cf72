package broker

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Isolation says whether aborted and open transactions are visible.
type Isolation int8

// The isolation levels, numbered as in Kafka's protocol.
const (
	ReadUncommitted Isolation = 0
	ReadCommitted   Isolation = 1
)

// What ListOffsets takes in place of a timestamp.
const (
	Latest       int64 = -1
	Earliest     int64 = -2
	MaxTimestamp int64 = -3 // unknown to a Legacy broker
)

var errOnePartition = errors.New("the response does not hold exactly one partition")

// Listed is an answer to ListOffsets. In either field, -1 is none.
type Listed struct {
	Offset    int64
	Timestamp int64
}

// ListOffsets asks for the first record at or after a timestamp in milliseconds.
// The answer is the broker's own: kadm would turn "none" into the log end.
func (c *Client) ListOffsets(ctx context.Context, topic string, partition int32, timestamp int64, isolation Isolation) (Listed, error) {
	wanted := kmsg.NewListOffsetsRequestTopicPartition()
	wanted.Partition, wanted.Timestamp = partition, timestamp
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = int8(isolation)
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{wanted}}}

	listed, err := onceServed(ctx, func() (Listed, error) {
		leader, _, err := c.leader(ctx, topic, partition)
		if err != nil {
			return Listed{}, err
		}
		response, err := request.RequestWith(ctx, leader)
		if err != nil {
			return Listed{}, err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return Listed{}, errOnePartition
		}
		answer := response.Topics[0].Partitions[0]
		return Listed{Offset: answer.Offset, Timestamp: answer.Timestamp}, kerr.ErrorForCode(answer.ErrorCode)
	})
	if err != nil {
		return Listed{}, fmt.Errorf("list offsets of %s-%d at %d: %w", topic, partition, timestamp, err)
	}
	return listed, nil
}
