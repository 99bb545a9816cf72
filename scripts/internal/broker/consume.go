package broker

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const fetchBytes = 8 << 20

// Consume returns the data records of a partition, from the log start to the
// high-water mark or, under ReadCommitted, the last stable offset. On an error
// it also returns the records before it.
//
// It sends its own fetches: a polling consumer cannot tell "nothing more" from
// "not yet" when the log ends in markers, aborted records or a gap.
func (c *Client) Consume(ctx context.Context, topic string, partition int32, isolation Isolation) ([]*kgo.Record, error) {
	start, err := c.ListOffsets(ctx, topic, partition, Earliest, isolation)
	if err != nil {
		return nil, err
	}
	return c.ConsumeFrom(ctx, topic, partition, start.Offset, isolation)
}

// ConsumeFrom is [Client.Consume] from a given offset.
func (c *Client) ConsumeFrom(ctx context.Context, topic string, partition int32, from int64, isolation Isolation) ([]*kgo.Record, error) {
	end, err := c.ListOffsets(ctx, topic, partition, Latest, isolation)
	if err != nil {
		return nil, err
	}
	options := kgo.ProcessFetchPartitionOpts{Topic: topic, Partition: partition, Offset: from}
	if isolation == ReadCommitted {
		options.IsolationLevel = kgo.ReadCommitted()
	}
	decompressor := lenientDecompressor{kgo.DefaultDecompressor()}
	var records []*kgo.Record
	for options.Offset < end.Offset {
		raw, err := onceServed(ctx, func() (*kmsg.FetchResponseTopicPartition, error) {
			raw, err := c.fetch(ctx, topic, partition, options.Offset, isolation)
			if err == nil && len(raw.RecordBatches) == 0 && raw.HighWatermark < end.Offset {
				err = kerr.OffsetNotAvailable // a new leader, which has yet to hear from its followers
			}
			return raw, err
		})
		if err != nil {
			return records, fmt.Errorf("fetch %s-%d at offset %d: %w", topic, partition, options.Offset, err)
		}
		if len(raw.RecordBatches) == 0 {
			break // only a gap is left
		}
		fetched, next := kgo.ProcessFetchPartition(options, raw, decompressor, nil)
		records = append(records, fetched.Records...)
		if fetched.Err == nil && next <= options.Offset {
			fetched.Err = errors.New("no whole batch at or after it")
		}
		if fetched.Err != nil {
			return records, fmt.Errorf("decode %s-%d at offset %d: %w", topic, partition, next, fetched.Err)
		}
		options.Offset = next
	}
	return records, nil
}

// Millis is a consumed record's timestamp as Kafka gives it: -1 for magic 0.
func Millis(record *kgo.Record) int64 {
	if record.Attrs.TimestampType() < 0 {
		return -1
	}
	return record.Timestamp.UnixMilli()
}

func (c *Client) fetch(ctx context.Context, topic string, partition int32, offset int64, isolation Isolation) (*kmsg.FetchResponseTopicPartition, error) {
	leader, id, err := c.leader(ctx, topic, partition)
	if err != nil {
		return nil, err
	}
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = partition, offset, fetchBytes
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel = int8(isolation)
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, TopicID: id, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}

	response, err := request.RequestWith(ctx, leader)
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return nil, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return nil, errOnePartition
	}
	answer := &response.Topics[0].Partitions[0]
	return answer, kerr.ErrorForCode(answer.ErrorCode)
}
