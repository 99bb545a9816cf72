package broker

import (
	"context"
	"errors"
	"regexp"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var registered = regexp.MustCompile(`Successfully registered broker \d+ with broker epoch (\d+)`)

// Fence has a cluster's only controller do at once, for brokers that were killed, what
// it does when their sessions run out. Sessions can then be too long for a stall to end one.
func (c *Cluster) Fence(ctx context.Context, ids ...int) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(c.quorum[c.voters()[0]-1]), kgo.DisableClientMetrics(), kgo.RequestTimeoutOverhead(leaderTimeout))
	if err != nil {
		return err
	}
	defer client.Close()
	return c.each(ids, func(id int, b *Broker) error {
		log, err := b.Log()
		found := registered.FindStringSubmatch(log)
		if found == nil {
			return errors.Join(errors.New("its log gives no broker epoch"), err)
		}
		request := kmsg.NewPtrBrokerHeartbeatRequest()
		request.BrokerID, request.WantFence = int32(id), true
		if request.BrokerEpoch, err = strconv.ParseInt(found[1], 10, 64); err != nil {
			return err
		}
		response, err := request.RequestWith(ctx, client.SeedBrokers()[0])
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
}
