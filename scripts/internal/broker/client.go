package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// leaderTimeout bounds the wait for a partition or a coordinator to come into service.
	leaderTimeout = 2 * time.Minute
	retryPause    = 200 * time.Millisecond
)

// Client is a franz-go client with calls that wait until the partition is in
// service, as it may not be just after a start or its creation.
type Client struct {
	*kgo.Client
}

// Client connects to the broker. Records go to the partition that they name.
// The caller closes the client.
func (b *Broker) Client(options ...kgo.Opt) (*Client, error) {
	defaults := []kgo.Opt{
		kgo.SeedBrokers(b.addr),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return retryPause }),
		kgo.RequestRetries(int(leaderTimeout / retryPause)),
		kgo.RetryTimeout(leaderTimeout),
		kgo.UnknownTopicRetries(int(leaderTimeout / retryPause)), // one broker may learn of a topic well after another
		kgo.DisableClientMetrics(),
	}
	client, err := kgo.NewClient(append(defaults, options...)...)
	if err != nil {
		return nil, err
	}
	return &Client{client}, nil
}

// Admin gives the rest of the admin API, over the same connections.
func (c *Client) Admin() *kadm.Client { return kadm.NewClient(c.Client) }

// CreateTopic creates a topic and returns once all its partitions are served.
func (c *Client) CreateTopic(ctx context.Context, topic string, partitions int32, config Properties) error {
	values := make(map[string]*string, len(config))
	for name, value := range config {
		values[name] = &value
	}
	replicas := int16(1)
	if len(c.SeedBrokers()) == clusterBrokers {
		replicas = clusterBrokers
	}
	if _, err := c.Admin().CreateTopic(ctx, partitions, replicas, values, topic); err != nil {
		return fmt.Errorf("create topic %s: %w", topic, err)
	}
	for partition := range partitions {
		if _, err := c.ListOffsets(ctx, topic, partition, Latest, ReadUncommitted); err != nil {
			return err
		}
	}
	return nil
}

// SetTopicConfig changes one setting. The broker applies it a moment later.
func (c *Client) SetTopicConfig(ctx context.Context, topic, name, value string) error {
	change := []kadm.AlterConfig{{Op: kadm.SetConfig, Name: name, Value: &value}}
	responses, err := c.Admin().AlterTopicConfigs(ctx, change, topic)
	for _, response := range responses {
		err = errors.Join(err, response.Err)
	}
	if err != nil {
		return fmt.Errorf("set %s of topic %s: %w", name, topic, err)
	}
	return nil
}

// onceServed repeats call for as long as it finds the partition out of service.
func onceServed[T any](ctx context.Context, call func() (T, error)) (T, error) {
	deadline := time.Now().Add(leaderTimeout)
	for {
		result, err := call()
		if !outOfService(err) && !disconnected(err) || time.Now().After(deadline) {
			return result, err
		}
		select {
		case <-ctx.Done():
			return result, errors.Join(ctx.Err(), err)
		case <-time.After(pollInterval):
		}
	}
}

// outOfService is narrower than kerr.IsRetriable, which would also retry a
// corrupt message.
func outOfService(err error) bool {
	return errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID) ||
		errors.Is(err, kerr.NotLeaderForPartition) || errors.Is(err, kerr.LeaderNotAvailable) ||
		errors.Is(err, kerr.OffsetNotAvailable)
}

// disconnected reports a connection from before a restart, which the client does
// not retry for a request that it sends to one broker.
func disconnected(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, io.EOF) || kgo.IsRetryableBrokerErr(err)
}
