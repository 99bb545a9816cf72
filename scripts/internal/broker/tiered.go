package broker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// WithTieredStorage returns the [Current] release with Kafka's own LocalTieredStorage,
// and the settings with which a broker offloads to dir.
func (k *Kafka) WithTieredStorage(ctx context.Context, dir string) (*Kafka, Properties, error) {
	jar := filepath.Join(filepath.Dir(k.jars), "kafka-storage-"+string(k.version)+"-test-fixtures.jar")
	if _, err := os.Stat(jar); err != nil {
		if err := k.fetchFixtures(ctx, jar); err != nil {
			return nil, nil, err
		}
	}
	tiered := *k
	tiered.plugins = string(os.PathListSeparator) + jar
	return &tiered, Properties{
		"remote.log.storage.system.enable":                         "true",
		"remote.log.storage.manager.class.name":                    "org.apache.kafka.server.log.remote.storage.LocalTieredStorage",
		"rsm.config.dir":                                           dir,
		"remote.log.manager.task.interval.ms":                      "200",
		"remote.fetch.max.wait.ms":                                 "120000", // after which a fetch comes back empty, as if at a gap
		"remote.log.metadata.manager.listener.name":                "PLAINTEXT",
		"rlmm.config.remote.log.metadata.topic.num.partitions":     "1",
		"rlmm.config.remote.log.metadata.topic.replication.factor": "1",
		"rlmm.config.remote.log.metadata.topic.min.isr":            "1",
	}, nil
}

func (k *Kafka) fetchFixtures(ctx context.Context, jar string) (err error) {
	work, err := os.MkdirTemp(filepath.Dir(jar), "fetch-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(work)) }()
	maven := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "dependency:copy", "-DoutputDirectory="+work,
		"-Dartifact=org.apache.kafka:kafka-storage:"+string(k.version)+":jar:test-fixtures")
	maven.Dir = work
	if output, err := maven.CombinedOutput(); err != nil {
		return fmt.Errorf("mvn: %w\n%s", err, output)
	}
	return os.Rename(filepath.Join(work, filepath.Base(jar)), jar)
}
