package broker

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"time"
)

const zooKeeperSession = 6 * time.Second

func zooKeeperProperties(addr, zooKeeperAddr string) Properties {
	return Properties{
		"broker.id":                       "1",
		"listeners":                       "PLAINTEXT://" + addr,
		"zookeeper.connect":               zooKeeperAddr,
		"zookeeper.session.timeout.ms":    strconv.FormatInt(zooKeeperSession.Milliseconds(), 10),
		"zookeeper.connection.timeout.ms": "30000",
	}
}

func (b *Broker) startZooKeeper(ctx context.Context, addr string) error {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return err
	}
	path := filepath.Join(b.work, "zookeeper.properties")
	properties := Properties{
		"dataDir":            filepath.Join(b.work, "zookeeper"),
		"clientPortAddress":  host,
		"clientPort":         port,
		"tickTime":           "500",
		"forceSync":          "no",
		"admin.enableServer": "false",
	}
	if err := properties.write(path); err != nil {
		return err
	}
	flags := append(quickFlags(), "-Dzookeeper.jmx.log4j.disable=true")
	args := b.kafka.javaArgs(flags, "org.apache.zookeeper.server.ZooKeeperServerMain", path)
	if b.zooKeeper, err = launch(ctx, args, filepath.Join(b.work, "zookeeper.out"), "ContainerManager"); err != nil {
		return fmt.Errorf("start ZooKeeper: %w", err)
	}
	return nil
}

// awaitSessionExpiry waits until ZooKeeper has forgotten a killed broker: its
// successor would find the id taken and exit.
func (b *Broker) awaitSessionExpiry(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(b.killedAt.Add(zooKeeperSession + time.Second))):
		return nil
	}
}
