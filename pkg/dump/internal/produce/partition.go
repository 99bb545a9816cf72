package produce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/segment/batch"
)

// replicationTimeout is how long a leader may wait for its followers.
const replicationTimeout = 30 * time.Second

// ErrLost means that the partition no longer has all that it acknowledged.
var ErrLost = errors.New("the cluster has lost records that it had acknowledged, as after an unclean election")

// Rejection is the cluster's refusal of what a batch holds. None of it was written.
type Rejection struct{ error }

// Partition is a partition of the cluster.
type Partition struct {
	*Topic
	Number int32
	// Start and End are its offsets at the check. End then follows what is sent.
	Start, End int64

	cluster  *Cluster
	leader   int32
	sequence int32
}

func (p *Partition) String() string { return fmt.Sprintf("%s-%d", p.Name, p.Number) }

// Send writes records as one batch, all or none. After any error but a [Rejection]
// the batch may have been written, and the partition must be sent no more. Once
// ctx ends it still awaits the answer that is due.
func (p *Partition) Send(ctx context.Context, records []batch.Record, codec batch.Codec) error {
	c := p.cluster
	h := batch.Plain(*cmp.Or(c.settings.Codec, &codec))
	h.LeaderEpoch, h.ProducerID, h.ProducerEpoch, h.BaseSequence = -1, c.producer.ProducerID, c.producer.ProducerEpoch, p.sequence
	c.builder.Begin(c.encoded[:0], h)
	for i := range records {
		c.builder.Add(int64(i), &records[i])
	}
	var err error
	if c.encoded, err = c.builder.Finish(); err != nil {
		return err
	}
	if size := int64(len(c.encoded)); p.MaxBytes > 0 && size > p.MaxBytes {
		return Rejection{fmt.Errorf("it takes %d bytes, and the topic's max.message.bytes is %d", size, p.MaxBytes)}
	}
	base, err := p.deliver(ctx)
	if errors.Is(err, kerr.OutOfOrderSequenceNumber) || err == nil && base < p.End {
		return ErrLost
	} else if err != nil {
		return err
	}
	p.End, p.sequence = base+int64(len(records)), (p.sequence+int32(len(records)))&math.MaxInt32
	return nil
}

// deliver sends the encoded batch until it is answered, and gives its first offset.
func (p *Partition) deliver(ctx context.Context) (base int64, err error) {
	tries, patience := 0, p.cluster.settings.Patience
	err = retry(ctx, patience, func() (err error) {
		if tries++; tries > 1 {
			if err := p.findLeader(ctx); err != nil {
				return err
			}
		}
		if base, err = p.request(context.WithoutCancel(ctx)); err != nil && !lasting(err) && tries == 1 {
			p.cluster.warn(fmt.Errorf("%s: trying again for up to %v: %w", p, patience, err))
		}
		return err
	})
	return base, err
}

func (p *Partition) request(ctx context.Context) (base int64, err error) {
	request := kmsg.NewPtrProduceRequest()
	request.Acks, request.TimeoutMillis = -1, int32(min(replicationTimeout, p.cluster.settings.Patience).Milliseconds())
	request.Topics = []kmsg.ProduceRequestTopic{{
		Topic: p.Name, TopicID: p.ID, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: p.Number, Records: p.cluster.encoded}},
	}}
	response, err := request.RequestWith(ctx, p.cluster.client.Broker(int(p.leader)))
	if err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return 0, errors.New("the broker's answer is not about one partition")
	}
	answer := &response.Topics[0].Partitions[0]
	code := kerr.TypedErrorForCode(answer.ErrorCode)
	if code == nil {
		return answer.BaseOffset, nil
	}
	for _, record := range answer.ErrorRecords {
		answer.ErrorMessage = cmp.Or(record.ErrorMessage, answer.ErrorMessage)
	}
	err = &kerr.Error{Message: code.Message, Code: code.Code, Retriable: code.Retriable, Description: *cmp.Or(answer.ErrorMessage, &code.Description)}
	switch code {
	case kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.CorruptMessage:
		return 0, Rejection{err}
	case kerr.OutOfOrderSequenceNumber:
		return 0, code
	}
	return 0, err
}

func (p *Partition) findLeader(ctx context.Context) error {
	metadata, err := p.cluster.describe(ctx, checkpoint.Partition{Topic: p.Name})
	if err != nil {
		return err
	}
	for _, t := range metadata.Topics {
		if err := kerr.ErrorForCode(t.ErrorCode); err != nil {
			return err
		}
		if t.TopicID != p.ID {
			return backoff.Permanent(errors.New("the topic has been deleted and created again"))
		}
		for _, described := range t.Partitions {
			if described.Partition == p.Number && described.Leader >= 0 {
				p.leader = described.Leader
				return nil
			}
		}
	}
	return kerr.LeaderNotAvailable
}
