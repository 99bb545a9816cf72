//go:build interop

package interop

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/scripts/internal/broker"
)

// One topic's retention is cut by mistake, and another is deleted. The advice is followed for both.
func TestUndeletedRecordsAreServed(t *testing.T) {
	n := start(t, t.TempDir(), broker.Properties{"log.initial.task.delay.ms": "0", "log.retention.check.interval.ms": "100", "log.segment.delete.delay.ms": "600000"})
	expired, deleted := n.create(t, "expired", nil), n.create(t, "deleted", nil)
	producer := n.producer(t, kgo.NoCompression())
	expired.fill(t, producer, 30)
	deleted.fill(t, producer, 30)
	check(t, n.client.SetTopicConfig(bounded(t), expired.topic, "retention.ms", "1"))
	_, err := n.client.Admin().DeleteTopic(bounded(t), deleted.topic)
	check(t, err)
	waitFor(t, "both to go", func() bool {
		binned, _ := filepath.Glob(deleted.dir + ".*-delete")
		return len(binned) == 1 && n.list(t, expired, broker.Earliest, broker.ReadUncommitted).Offset == expired.end && len(glob(t, expired.dir, "*.log")) == 1
	})
	check(t, n.Kill())

	warnings := strings.Join(parse[struct{ Warnings []string }](t, logtool(t, "recover", n.LogDir(), "--undelete", "--json")).Warnings, "\n")
	advice := regexp.MustCompile(`retention.ms=1, .* (log.initial.task.delay.ms)=(\d+) .* expired --add-config retention.ms=-1\n.*\((mv [^)]*)\).*: logtool (adopt .*)`).FindStringSubmatch(warnings)
	if advice == nil {
		t.Fatalf("the warnings are:\n%s", warnings)
	}
	check(t, exec.CommandContext(bounded(t), "sh", "-c", advice[3]).Run())
	verifyStrictly(t, expired.dir)
	n = start(t, n.LogDir(), broker.Properties{advice[1]: advice[2], "log.retention.check.interval.ms": "100"})
	n.serves(t, expired)
	check(t, n.client.SetTopicConfig(bounded(t), expired.topic, "retention.ms", "-1"))
	n.create(t, deleted.topic, nil)
	check(t, n.Stop(bounded(t)))
	logtool(t, strings.Fields(advice[4])...)
	check(t, n.Restart(bounded(t)))
	n.serves(t, expired)
	n.serves(t, deleted)
}
