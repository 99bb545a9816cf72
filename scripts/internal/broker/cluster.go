package broker

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// ClusterConfig says what a cluster is made of. The zero value, with a Dir, is
// three nodes that are each a broker and a static voter.
type ClusterConfig struct {
	// Dir gets a log directory for each node: n1, n2 and so on. Each is formatted
	// unless it has a meta.properties.
	Dir string
	// ID is the cluster id, by default that of the fixtures.
	ID string
	// Controllers adds that many separate controllers, from node 4 on, and makes
	// nodes 1 to 3 brokers only.
	Controllers int
	// Dynamic has the metadata log name the voters, and not the settings.
	Dynamic bool
	// Properties override the defaults of every node: those of a single one, but
	// with three replicas of each topic and min.insync.replicas=2.
	Properties Properties
}

// Cluster is three brokers and their controllers. Its methods take node ids,
// from 1, and none means all.
type Cluster struct {
	config ClusterConfig
	nodes  []*Broker
	quorum []string // each node's address as a controller
}

const clusterBrokers = 3

// PrepareCluster formats the nodes and leaves the start to [Cluster.Start]. The
// caller must call [Cluster.Close].
func (k *Kafka) PrepareCluster(ctx context.Context, config ClusterConfig) (*Cluster, error) {
	size := clusterBrokers + config.Controllers
	addrs, err := freeAddrs(2 * size)
	if err != nil {
		return nil, err
	}
	if config.ID == "" {
		config.ID = clusterID
	}
	c := &Cluster{config: config, quorum: addrs[size:]}
	flags := append(quickFlags(), "-Xmx320m", "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote")
	for i := range size {
		work, err := os.MkdirTemp("", "logtool-broker-")
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		dir := filepath.Join(config.Dir, "n"+strconv.Itoa(i+1))
		c.nodes = append(c.nodes, &Broker{kafka: k, config: Config{LogDir: dir, JVMFlags: flags}, addr: addrs[i], work: work})
	}
	err = c.each(nil, func(id int, b *Broker) error {
		if err := c.properties(id).write(b.propertiesPath()); err != nil {
			return err
		}
		if !c.config.Dynamic || !slices.Contains(c.voters(), id) {
			return b.formatWith(ctx, c.config.ID)
		}
		return b.formatWith(ctx, c.config.ID, "--initial-controllers", c.listVoters(func(id int) string {
			return fmt.Sprintf("%d@%s:%s", id, c.quorum[id-1], base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "logtool-voter-%02d", id)))
		}))
	})
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Node returns one node.
func (c *Cluster) Node(id int) *Broker { return c.nodes[id-1] }

// LogDirs lists the nodes' log directories.
func (c *Cluster) LogDirs(ids ...int) (dirs []string) {
	for _, id := range c.orAll(ids) {
		dirs = append(dirs, c.Node(id).LogDir())
	}
	return dirs
}

// Start starts the nodes side by side, and returns once all take requests, which
// needs a majority of the voters. A node that does not come up is killed.
func (c *Cluster) Start(ctx context.Context, ids ...int) error {
	return c.each(ids, func(_ int, b *Broker) error { return b.Restart(ctx) })
}

// Stop shuts the nodes down cleanly and at once. They hand over no leadership.
func (c *Cluster) Stop(ctx context.Context, ids ...int) error {
	return c.each(ids, func(_ int, b *Broker) error { return b.Stop(ctx) })
}

// Kill ends the nodes as kill -9 does.
func (c *Cluster) Kill(ids ...int) error {
	return c.each(ids, func(_ int, b *Broker) error { return b.Kill() })
}

// Format does to the nodes what an operator does to a new disk: those without a
// meta.properties get one, with a new directory id and no voters.
func (c *Cluster) Format(ctx context.Context, ids ...int) error {
	return c.each(ids, func(id int, b *Broker) error {
		if c.config.Dynamic && slices.Contains(c.voters(), id) {
			return b.formatWith(ctx, c.config.ID, "--no-initial-controllers")
		}
		return b.formatWith(ctx, c.config.ID)
	})
}

// Close kills whatever still runs and removes all but the log directories.
func (c *Cluster) Close() error {
	return c.each(nil, func(_ int, b *Broker) error { return b.Close() })
}

// Client is [Broker.Client] for whichever brokers run. It creates topics with three replicas.
func (c *Cluster) Client(options ...kgo.Opt) (*Client, error) {
	seeds := kgo.SeedBrokers(c.Node(1).addr, c.Node(2).addr, c.Node(3).addr)
	return c.Node(1).Client(append([]kgo.Opt{seeds}, options...)...)
}

func (c *Cluster) orAll(ids []int) []int {
	if len(ids) == 0 {
		for i := range c.nodes {
			ids = append(ids, i+1)
		}
	}
	return ids
}

func (c *Cluster) each(ids []int, do func(int, *Broker) error) error {
	errs := make([]error, len(c.nodes))
	var group sync.WaitGroup
	for _, id := range c.orAll(ids) {
		group.Go(func() {
			if err := do(id, c.Node(id)); err != nil {
				errs[id-1] = fmt.Errorf("node %d: %w", id, err)
			}
		})
	}
	group.Wait()
	return errors.Join(errs...)
}

func (c *Cluster) voters() []int {
	if c.config.Controllers > 0 {
		return c.orAll(nil)[clusterBrokers:]
	}
	return c.orAll(nil)
}

func (c *Cluster) listVoters(format func(id int) string) string {
	var list []string
	for _, id := range c.voters() {
		list = append(list, format(id))
	}
	return strings.Join(list, ",")
}

func (c *Cluster) properties(id int) Properties {
	b, quorum := c.Node(id), c.quorum[id-1]
	p := commonProperties(b.LogDir(), b.addr)
	maps.Copy(p, kraftProperties(b.addr, quorum))
	maps.Copy(p, Properties{
		"node.id":                        strconv.Itoa(id),
		"listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
		// A handover would wait for a quorum that is stopping too.
		"controlled.shutdown.enable":   "false",
		"auto.leader.rebalance.enable": "false",
		"replica.fetch.backoff.ms":     "100",

		"default.replication.factor":               "3",
		"min.insync.replicas":                      "2",
		"offsets.topic.replication.factor":         "3",
		"transaction.state.log.replication.factor": "3",
		"transaction.state.log.min.isr":            "2",
	})
	switch {
	case id > clusterBrokers:
		p["process.roles"], p["listeners"] = "controller", "CONTROLLER://"+quorum
		delete(p, "advertised.listeners")
	case c.config.Controllers > 0:
		p["process.roles"], p["listeners"] = "broker", "PLAINTEXT://"+b.addr
	}
	if c.config.Dynamic {
		p["controller.quorum.bootstrap.servers"] = c.listVoters(func(id int) string { return c.quorum[id-1] })
	} else {
		p["controller.quorum.voters"] = c.listVoters(func(id int) string { return fmt.Sprintf("%d@%s", id, c.quorum[id-1]) })
	}
	maps.Copy(p, c.config.Properties)
	return p
}

// Set overrides settings of every node from its next start on, in the place of
// those of the last call.
func (c *Cluster) Set(properties Properties) error {
	return c.each(nil, func(id int, b *Broker) error {
		all := c.properties(id)
		maps.Copy(all, properties)
		return all.write(b.propertiesPath())
	})
}

// Voter gives a controller as ID=LISTENER://HOST:PORT.
func (c *Cluster) Voter(id int) string { return fmt.Sprintf("%d=CONTROLLER://%s", id, c.quorum[id-1]) }

// Configs returns the command that kafka-configs.sh would run.
func (c *Cluster) Configs(ctx context.Context, args ...string) *exec.Cmd {
	k, class := c.Node(1).kafka, "org.apache.kafka.tools.ConfigCommand"
	if k.version == Previous {
		class = "kafka.admin.ConfigCommand"
	}
	return exec.CommandContext(ctx, "java", k.javaArgs(quickFlags(), class, args...)...)
}
