package broker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// Config says what a broker runs on.
type Config struct {
	// LogDir is formatted unless it has a meta.properties. A [Current] broker
	// starts on any directory that another wrote, such as a copy of
	// testdata/clean. A [Legacy] one needs a new directory, as its ZooKeeper is new.
	LogDir string
	// Properties are added to the defaults and override them. By default nothing
	// rolls or is deleted by age, and each internal topic has one partition.
	Properties Properties
	// JVMFlags replace the defaults, which trade throughput for a quick start.
	JVMFlags []string
	// StaticVoters names the controller in the settings, where by default the
	// metadata log does.
	StaticVoters bool
}

// Broker is one node, running or not. Its methods are for one goroutine.
type Broker struct {
	kafka     *Kafka
	config    Config
	addr      string
	work      string // settings, output and ZooKeeper's data
	server    *process
	zooKeeper *process
	killedAt  time.Time
}

func quickFlags() []string {
	return []string{"-Xms128m", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"}
}

// Start runs a broker on free ports and returns once it takes requests. If it
// does not come up, the error quotes its log and nothing is left running.
// Otherwise the caller must call [Broker.Close].
func (k *Kafka) Start(ctx context.Context, config Config) (*Broker, error) {
	b, err := k.Prepare(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := b.Restart(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Prepare does what [Kafka.Start] does short of the start, which is left to
// [Broker.Restart].
func (k *Kafka) Prepare(ctx context.Context, config Config) (*Broker, error) {
	work, err := os.MkdirTemp("", "logtool-broker-")
	if err != nil {
		return nil, err
	}
	if config.JVMFlags == nil {
		config.JVMFlags = quickFlags()
	}
	b := &Broker{kafka: k, config: config, work: work}
	if err := b.prepare(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Addr is the address for clients. It stays the same across restarts.
func (b *Broker) Addr() string { return b.addr }

// LogDir is the directory that the broker keeps its partitions in.
func (b *Broker) LogDir() string { return b.config.LogDir }

// Log returns what the broker has printed since it was last started.
func (b *Broker) Log() (string, error) {
	data, err := os.ReadFile(b.outputPath())
	return string(data), err
}

// Stop shuts the broker down cleanly. It fails on Windows, which has no SIGTERM.
func (b *Broker) Stop(ctx context.Context) error {
	if err := b.server.stop(ctx); err != nil {
		return fmt.Errorf("stop Kafka: %w", err)
	}
	return nil
}

// Kill ends the broker as kill -9 does, and returns when it is gone.
func (b *Broker) Kill() error {
	b.killedAt = time.Now()
	return b.server.kill()
}

// Restart starts the broker again on the same directory and ports, after
// stopping it cleanly if it is running.
func (b *Broker) Restart(ctx context.Context) error {
	if b.server.running() {
		if err := b.Stop(ctx); err != nil {
			return err
		}
	}
	ready := "Kafka Server started"
	if b.kafka.version == Legacy {
		ready = "[KafkaServer id=1] started"
		if err := b.awaitSessionExpiry(ctx); err != nil {
			return err
		}
	}
	args := b.kafka.javaArgs(b.config.JVMFlags, "kafka.Kafka", b.propertiesPath())
	server, err := launch(ctx, args, b.outputPath(), ready)
	if err != nil {
		return fmt.Errorf("start Kafka %s: %w", b.kafka.version, err)
	}
	b.server = server
	return nil
}

// Close kills whatever still runs and removes all but the log directory.
func (b *Broker) Close() error {
	return errors.Join(b.server.kill(), b.zooKeeper.kill(), os.RemoveAll(b.work))
}

func (b *Broker) outputPath() string     { return filepath.Join(b.work, "server.out") }
func (b *Broker) propertiesPath() string { return filepath.Join(b.work, "server.properties") }

// prepare writes the settings, then starts ZooKeeper or formats the directory.
func (b *Broker) prepare(ctx context.Context) error {
	addrs, err := freeAddrs(2)
	if err != nil {
		return err
	}
	b.addr = addrs[0]
	quorumAddr := addrs[1]

	properties := commonProperties(b.config.LogDir, b.addr)
	if b.kafka.version == Legacy {
		maps.Copy(properties, zooKeeperProperties(b.addr, quorumAddr))
	} else {
		maps.Copy(properties, kraftProperties(b.addr, quorumAddr))
		maps.Copy(properties, voterProperties(quorumAddr, b.config.StaticVoters))
	}
	maps.Copy(properties, b.config.Properties)
	if err := properties.write(b.propertiesPath()); err != nil {
		return err
	}
	if b.kafka.version == Legacy {
		return b.startZooKeeper(ctx, quorumAddr)
	}
	if b.config.StaticVoters {
		return b.formatWith(ctx, clusterID)
	}
	return b.formatWith(ctx, clusterID, "--standalone")
}

func (b *Broker) formatWith(ctx context.Context, cluster string, flags ...string) error {
	if _, err := os.Stat(filepath.Join(b.config.LogDir, "meta.properties")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	args := b.kafka.javaArgs(quickFlags(), "kafka.tools.StorageTool",
		"format", "--cluster-id", cluster, "--config", b.propertiesPath())
	args = append(args, flags...)
	if output, err := exec.CommandContext(ctx, "java", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("format %s: %w\n%s", b.config.LogDir, err, output)
	}
	return nil
}
