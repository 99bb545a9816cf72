package broker

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Compile builds Java sources against the release's jars, into the directory classes.
func (k *Kafka) Compile(ctx context.Context, classes string, sources []string) error {
	// Debian's runtime package has the compiler, but no javac command.
	args := k.javaArgs(quickFlags(), "com.sun.tools.javac.Main", append([]string{"-proc:none", "-d", classes}, sources...)...)
	if output, err := exec.CommandContext(ctx, "java", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("compile against Kafka %s: %w\n%s", k.version, err, output)
	}
	return nil
}

// Program returns the command that runs a class from [Kafka.Compile]. Kafka logs only errors.
func (k *Kafka) Program(ctx context.Context, classes, class string, args ...string) *exec.Cmd {
	path := classes + string(os.PathListSeparator) + filepath.Join(k.jars, "*")
	all := append(quickFlags(), "-cp", path, "-Dorg.slf4j.simpleLogger.defaultLogLevel=error", class)
	return exec.CommandContext(ctx, "java", append(all, args...)...)
}
