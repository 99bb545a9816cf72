//go:build interop

package interop

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// pasteInShell runs a command line as an operator would, with logtool and Kafka's
// tools at hand, and the node's address in the place of HOST:PORT.
func (n *node) pasteInShell(t *testing.T, line string) string {
	t.Helper()
	bin := t.TempDir()
	for name, class := range map[string]string{
		"kafka-configs.sh":         "org.apache.kafka.tools.ConfigCommand",
		"kafka-consumer-groups.sh": "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
		"kafka-delete-records.sh":  "org.apache.kafka.tools.DeleteRecordsCommand",
		"kafka-transactions.sh":    "org.apache.kafka.tools.TransactionsCommand",
	} {
		script := "#!/bin/sh\nexec '" + strings.Join(kafka.Program(t.Context(), bin, class).Args, "' '") + "' \"$@\"\n"
		check(t, os.WriteFile(filepath.Join(bin, name), []byte(script), 0o755))
	}
	check(t, os.Symlink(binaryPath, filepath.Join(bin, "logtool")))
	cmd := exec.CommandContext(bounded(t), "bash", "-eo", "pipefail", "-c", strings.ReplaceAll(line, "HOST:PORT", n.Addr()))
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return string(output)
}
