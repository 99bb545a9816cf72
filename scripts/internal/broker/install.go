// Package broker runs a real Kafka, one node or a [Cluster], on 127.0.0.1, for the fixtures,
// the interop suite and the benchmark. It needs Java 17, and Maven the first
// time that a version is used.
//
// [Install] fetches a release, [Kafka.Start] runs it over a log directory, and
// [Broker.Client] connects to it.
package broker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Version is a Kafka release.
type Version string

const (
	// Current runs in KRaft mode and writes magic 2.
	Current Version = "4.4.0"
	// Previous is the last release of Kafka 3. It runs in KRaft mode here.
	Previous Version = "3.9.1"
	// Legacy runs with ZooKeeper and can still write magic 0 and 1.
	Legacy Version = "2.8.2"
)

// Kafka is a release whose jars are on disk.
type Kafka struct {
	version Version
	jars    string
}

// Install returns the release in the user's cache directory, after fetching it
// with Maven if it is not there yet. Several processes may call it at once.
func Install(ctx context.Context, version Version) (*Kafka, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	kafka := &Kafka{version: version, jars: filepath.Join(cache, "logtool", "kafka-"+string(version))}
	if !kafka.installed() {
		if err := kafka.fetch(ctx); err != nil {
			return nil, fmt.Errorf("fetch Kafka %s: %w", version, err)
		}
	}
	return kafka, nil
}

// DumpLog returns the command that kafka-dump-log.sh would run. It leaves the
// JVM's compiler and collector at their defaults, so that timing it is fair.
func (k *Kafka) DumpLog(ctx context.Context, args ...string) *exec.Cmd {
	class := "org.apache.kafka.tools.DumpLogSegments"
	if k.version == Legacy {
		class = "kafka.tools.DumpLogSegments"
	}
	return exec.CommandContext(ctx, "java", k.javaArgs(nil, class, args...)...)
}

func (k *Kafka) javaArgs(flags []string, class string, args ...string) []string {
	all := []string{"-cp", filepath.Join(k.jars, "*"), "-Dfile.encoding=UTF-8", "-Djava.net.preferIPv4Stack=true"}
	all = append(all, flags...)
	all = append(all, class)
	return append(all, args...)
}

func (k *Kafka) installed() bool {
	_, err := os.Stat(filepath.Join(k.jars, "kafka_2.13-"+string(k.version)+".jar"))
	return err == nil
}

// fetch fills a temporary directory and renames it, so that an interrupted
// download is never taken for a whole one.
func (k *Kafka) fetch(ctx context.Context) (err error) {
	parent := filepath.Dir(k.jars)
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp(parent, "fetch-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(work)) }()

	if err := os.WriteFile(filepath.Join(work, "pom.xml"), []byte(k.pom()), 0o644); err != nil {
		return err
	}
	maven := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DoutputDirectory=jars",
		"-DexcludeArtifactIds=slf4j-reload4j") // it would take the output from slf4j-simple
	maven.Dir = work
	if output, err := maven.CombinedOutput(); err != nil {
		return fmt.Errorf("mvn: %w\n%s", err, output)
	}
	if err := os.Rename(filepath.Join(work, "jars"), k.jars); err != nil && !k.installed() {
		return err
	}
	return nil
}

func (k *Kafka) pom() string {
	dependencies := []string{
		dependency("org.apache.kafka", "kafka_2.13", string(k.version)),
		dependency("org.slf4j", "slf4j-simple", "1.7.36"),
	}
	if k.version != Legacy {
		dependencies = append(dependencies, dependency("org.apache.kafka", "kafka-tools", string(k.version)))
	}
	return "<project><modelVersion>4.0.0</modelVersion>" +
		"<groupId>logtool</groupId><artifactId>kafka-jars</artifactId><version>0</version>" +
		"<dependencies>" + strings.Join(dependencies, "") + "</dependencies></project>\n"
}

func dependency(group, artifact, version string) string {
	return fmt.Sprintf("<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>",
		group, artifact, version)
}
