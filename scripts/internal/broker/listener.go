package broker

import (
	"context"
	"maps"
	"os/exec"

	"github.com/magiconair/properties"
)

// AddListener gives a [Current] broker, from its next start on, a listener of a
// security protocol and more settings. It returns the listener's address.
func (b *Broker) AddListener(protocol string, more Properties) (string, error) {
	addrs, err := freeAddrs(1)
	if err != nil {
		return "", err
	}
	loaded, err := properties.LoadFile(b.propertiesPath(), properties.UTF8)
	if err != nil {
		return "", err
	}
	all, listener := Properties(loaded.Map()), ","+protocol+"://"+addrs[0]
	all["listeners"] += listener
	all["advertised.listeners"] += listener
	all["listener.security.protocol.map"] = "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL"
	maps.Copy(all, more)
	return addrs[0], all.write(b.propertiesPath())
}

// ProducerPerfTest returns the command that kafka-producer-perf-test.sh would run.
// It leaves the JVM's compiler and collector at their defaults, so that timing it is fair.
func (k *Kafka) ProducerPerfTest(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "java", k.javaArgs([]string{"-Xmx512m"}, "org.apache.kafka.tools.ProducerPerformance", args...)...)
}
