package produce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"logtool/pkg/internal/checkpoint"
)

// What ListOffsets takes in the place of a time.
const (
	latest   = -1
	earliest = -2
)

// Topic is a topic of the cluster, with the settings that bear on what is sent.
type Topic struct {
	Name      string
	ID        [16]byte // zero before Kafka 2.8
	MaxBytes  int64    // of a batch; 0 if it is not known
	Retention int64    // in milliseconds; not above 0 if nothing is deleted by age, or that is not known

	needs      int64 // partitions
	partitions map[int32]*Partition
}

func (c *Cluster) check(ctx context.Context, metadata *kmsg.MetadataResponse, wanted []checkpoint.Partition) (err error) {
	c.ID = *cmp.Or(metadata.ClusterID, new(""))
	topics, described := map[string]*Topic{}, map[string]*kmsg.MetadataResponseTopic{}
	for _, w := range wanted {
		t := cmp.Or(topics[w.Topic], &Topic{Name: w.Topic, partitions: map[int32]*Partition{}})
		p := &Partition{Topic: t, Number: w.Number, cluster: c}
		topics[w.Topic], t.partitions[w.Number], t.needs = t, p, max(t.needs, int64(w.Number)+1)
		c.Partitions = append(c.Partitions, p)
	}
	for i, t := range metadata.Topics {
		described[*cmp.Or(t.Topic, new(""))] = &metadata.Topics[i]
	}
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		err = errors.Join(err, topics[name].check(described[name]))
	}
	if err != nil {
		return err
	}
	// A partition that has only just been created takes a moment to be served.
	if err := retry(ctx, dialTimeout, func() error { return c.listOffsets(ctx, topics, latest) }); err != nil {
		return unanswered(err)
	}
	if err := c.listOffsets(ctx, topics, earliest); err != nil {
		return err
	}
	if err := c.readSettings(ctx, topics); err != nil {
		c.warn(fmt.Errorf("the topics' settings cannot be read, so see for yourself that their retention.ms and message.timestamp.type keep old timestamps: %w", err))
	}
	return nil
}

func (t *Topic) check(described *kmsg.MetadataResponseTopic) error {
	if described == nil || described.ErrorCode == kerr.UnknownTopicOrPartition.Code {
		return fmt.Errorf("the cluster has no topic %s. Create it with --partitions %d or more, or name another with --topic", t.Name, t.needs)
	}
	if err := kerr.ErrorForCode(described.ErrorCode); err != nil {
		return fmt.Errorf("topic %s: %w", t.Name, err)
	}
	if int64(len(described.Partitions)) < t.needs {
		return fmt.Errorf("topic %s has too few partitions: %d, where partition %d needs %d", t.Name, len(described.Partitions), t.needs-1, t.needs)
	}
	if rights := described.AuthorizedOperations; rights > 0 && rights&(1<<kmsg.ACLOperationWrite) == 0 {
		return fmt.Errorf("topic %s: this user may not write to it", t.Name)
	}
	t.ID = described.TopicID
	for _, p := range described.Partitions {
		if wanted := t.partitions[p.Partition]; wanted != nil {
			wanted.leader = p.Leader
		}
	}
	return nil
}

// listOffsets asks each leader, which also shows that it can be reached.
func (c *Cluster) listOffsets(ctx context.Context, topics map[string]*Topic, which int64) error {
	request := kmsg.NewPtrListOffsetsRequest()
	for _, t := range topics {
		asked := kmsg.ListOffsetsRequestTopic{Topic: t.Name}
		for number := range t.partitions {
			p := kmsg.NewListOffsetsRequestTopicPartition()
			p.Partition, p.Timestamp = number, which
			asked.Partitions = append(asked.Partitions, p)
		}
		request.Topics = append(request.Topics, asked)
	}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return fmt.Errorf("a partition's leader cannot be reached at the address that the cluster advertises: %w", unanswered(err))
	}
	for _, t := range response.Topics {
		for _, answer := range t.Partitions {
			p := cmp.Or(topics[t.Topic], new(Topic)).partitions[answer.Partition]
			switch err := kerr.ErrorForCode(answer.ErrorCode); {
			case p == nil:
			case err != nil:
				return fmt.Errorf("%s: %w", p, err)
			case which == latest:
				p.End = answer.Offset
			default:
				p.Start = answer.Offset
			}
		}
	}
	return nil
}

func (c *Cluster) readSettings(ctx context.Context, topics map[string]*Topic) error {
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name,
			ConfigNames: []string{"max.message.bytes", "retention.ms", "cleanup.policy", "message.timestamp.type"},
		})
	}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return err
	}
	for _, resource := range response.Resources {
		t, values := cmp.Or(topics[resource.ResourceName], new(Topic)), map[string]string{}
		for _, setting := range resource.Configs {
			values[setting.Name] = *cmp.Or(setting.Value, new(""))
		}
		t.MaxBytes, _ = strconv.ParseInt(values["max.message.bytes"], 10, 64) // 0 stands for unknown
		if strings.Contains(values["cleanup.policy"], "delete") {
			t.Retention, _ = strconv.ParseInt(values["retention.ms"], 10, 64)
		}
		if values["message.timestamp.type"] == "LogAppendTime" {
			c.warn(fmt.Errorf("topic %s has message.timestamp.type=LogAppendTime, so the cluster replaces each timestamp; CreateTime keeps them", t.Name))
		}
		err = cmp.Or(err, kerr.ErrorForCode(resource.ErrorCode))
	}
	return err
}
