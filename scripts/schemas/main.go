// Command schemas derives the field tables of pkg/internal/schema from the
// message schemas in Kafka's jars:
//
//	go run ./scripts/schemas KAFKA/libs
//
// Run it from the module's root. It fails on any schema feature that the
// decoder does not implement, so a newer Kafka cannot be misread in silence.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

const outputDir = "pkg/internal/schema"

// A table is one generated file: the records that one jar defines.
type table struct {
	name string // of the file and of the Go variable
	jar  string // the artifact, without its version
}

var tables = []table{
	{"offsets", "kafka-group-coordinator"},
	{"transactions", "kafka-transaction-coordinator"},
	{"share", "kafka-share-coordinator"},
	{"metadata", "kafka-metadata"},
	{"remote", "kafka-storage"},
	{"clients", "kafka-clients"},
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "schemas:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: go run ./scripts/schemas DIRECTORY_OF_KAFKA_JARS")
	}
	for _, t := range tables {
		jar, specs, err := readJar(args[0], t.jar)
		if err != nil {
			return err
		}
		source, err := generate(t, jar, specs)
		if err != nil {
			return fmt.Errorf("%s: %w", jar, err)
		}
		if err := os.WriteFile(filepath.Join(outputDir, t.name+"_gen.go"), source, 0o644); err != nil {
			return err
		}
	}
	return nil
}
