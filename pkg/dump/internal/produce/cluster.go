// Package produce writes batches to a live cluster, as an idempotent producer with
// acks=all.
//
// It makes its own batches, and has one under way at a time. A client's buffer
// would go on behind a rejected batch, and could not say which record was at fault.
package produce

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"logtool/pkg/dump/internal/settings"
	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/segment/batch"
)

const (
	checkTimeout = 25 * time.Second // for all of Connect
	dialTimeout  = 5 * time.Second
	retryTimeout = 12 * time.Second // for one question
)

// Cluster is a connection. One goroutine uses it. Close it.
type Cluster struct {
	ID string
	// Partitions are those that were asked for, in that order.
	Partitions []*Partition

	client   *kgo.Client
	settings *settings.Client
	warn     func(error)
	producer *kmsg.InitProducerIDResponse
	builder  batch.Builder
	encoded  []byte
}

// Connect logs in, and checks that each partition is there, has a leader that
// answers, and may be written to. It creates nothing.
func Connect(ctx context.Context, brokers []string, s *settings.Client, wanted []checkpoint.Partition, warn func(error)) (_ *Cluster, err error) {
	options := []kgo.Opt{
		kgo.SeedBrokers(brokers...), kgo.ClientID(s.ID), kgo.DialTimeout(dialTimeout), kgo.RetryTimeout(retryTimeout), kgo.DisableClientMetrics(),
	}
	if s.TLS != nil {
		options = append(options, kgo.DialTLSConfig(s.TLS))
	}
	if s.Login != nil {
		options = append(options, kgo.SASL(s.Login))
	}
	c := &Cluster{settings: s, warn: warn}
	if c.client, err = kgo.NewClient(options...); err != nil {
		return nil, fmt.Errorf("--bootstrap-server: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	metadata, err := c.describe(ctx, wanted...)
	if err != nil {
		err = fmt.Errorf("cannot connect to %s with security.protocol %s: %w", strings.Join(brokers, ","), s.Protocol, unanswered(err))
	} else if err = c.check(ctx, metadata, wanted); err == nil {
		err = c.register(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close ends the connections.
func (c *Cluster) Close() { c.client.Close() }

func unanswered(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("no answer in time")
	}
	return err
}

func (c *Cluster) describe(ctx context.Context, partitions ...checkpoint.Partition) (*kmsg.MetadataResponse, error) {
	request, asked := kmsg.NewPtrMetadataRequest(), map[string]bool{}
	request.AllowAutoTopicCreation, request.IncludeTopicAuthorizedOperations = false, true
	for _, p := range partitions {
		if !asked[p.Topic] {
			request.Topics, asked[p.Topic] = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &p.Topic}), true
		}
	}
	return request.RequestWith(ctx, c.client)
}

// register gets the producer id by which a broker knows a batch that comes again.
func (c *Cluster) register(ctx context.Context) error {
	err := retry(ctx, retryTimeout, func() (err error) {
		if c.producer, err = kmsg.NewPtrInitProducerIDRequest().RequestWith(ctx, c.client); err != nil {
			return err
		}
		return kerr.ErrorForCode(c.producer.ErrorCode)
	})
	if err != nil {
		return fmt.Errorf("the cluster gives no producer id: %w", unanswered(err))
	}
	return nil
}

// lasting reports whether an error is one that waiting does not cure.
func lasting(err error) bool {
	code, ok := errors.AsType[*kerr.Error](err)
	return ok && !code.Retriable || errors.As(err, new(Rejection))
}

func retry(ctx context.Context, patience time.Duration, try func() error) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: time.Second}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := try()
		if lasting(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(patience))
	return err
}
