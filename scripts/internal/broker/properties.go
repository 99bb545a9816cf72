package broker

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"logtool/scripts/internal/port"
)

// clusterID is the same for every broker, so that any of them can start on a
// directory that another wrote. It is "logtool-fixtures" in base64.
const clusterID = "bG9ndG9vbC1maXh0dXJlcw"

// Properties are the settings of a broker or a topic.
type Properties map[string]string

func commonProperties(logDir, addr string) Properties {
	return Properties{
		"log.dirs":                  logDir,
		"advertised.listeners":      "PLAINTEXT://" + addr,
		"auto.create.topics.enable": "false",

		// Fixtures and tests use fixed timestamps, which must not age out.
		"log.retention.ms": "-1",
		"log.roll.hours":   "876000",

		"offsets.topic.num.partitions":             "1",
		"offsets.topic.replication.factor":         "1",
		"transaction.state.log.num.partitions":     "1",
		"transaction.state.log.replication.factor": "1",
		"transaction.state.log.min.isr":            "1",
		"group.initial.rebalance.delay.ms":         "0",

		"num.network.threads":            "2",
		"num.io.threads":                 "2",
		"background.threads":             "2",
		"log.cleaner.dedupe.buffer.size": "4194304",
	}
}

func kraftProperties(addr, controllerAddr string) Properties {
	return Properties{
		"process.roles":             "broker,controller",
		"node.id":                   "1",
		"listeners":                 "PLAINTEXT://" + addr + ",CONTROLLER://" + controllerAddr,
		"controller.listener.names": "CONTROLLER",

		// After a kill, the next start waits for the old session to expire.
		"broker.heartbeat.interval.ms": "250",
		"broker.session.timeout.ms":    "5000",

		"share.coordinator.state.topic.num.partitions":     "1",
		"share.coordinator.state.topic.replication.factor": "1",
		"share.coordinator.state.topic.min.isr":            "1",
	}
}

func voterProperties(controllerAddr string, static bool) Properties {
	if static {
		return Properties{"controller.quorum.voters": "1@" + controllerAddr}
	}
	return Properties{"controller.quorum.bootstrap.servers": controllerAddr}
}

func (p Properties) write(path string) error {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(p)) {
		text.WriteString(name + "=" + strings.ReplaceAll(p[name], `\`, `\\`) + "\n")
	}
	return os.WriteFile(path, []byte(text.String()), 0o644)
}

// freeAddrs returns n addresses on 127.0.0.1 that stay free for this process.
func freeAddrs(n int) (addrs []string, err error) {
	ports, err := port.Reserve(n)
	for _, number := range ports {
		addrs = append(addrs, fmt.Sprint("127.0.0.1:", number))
	}
	return addrs, err
}
