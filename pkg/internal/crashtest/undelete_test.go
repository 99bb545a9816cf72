package crashtest

import (
	"strings"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
)

const binned = orders + ".0123456789abcdef0123456789abcdef-delete"

// expired has retention take the first two segments of orders-0.
func expired(b builder) {
	for path := range b.disk.Tree() {
		if strings.HasPrefix(path, file(orders, 0, ".")) || strings.HasPrefix(path, file(orders, 100, ".")) {
			fixture.Must(b, b.disk.Rename(abs(path), abs(path+layout.Deleted)))
		}
	}
	b.write(logDir+"/"+checkpoint.LogStart, "0\n1\norders 0 200\n")
	b.write(orders+"/"+checkpoint.EpochFile, "0\n1\n2 200\n")
}

func deleted(b builder) { fixture.Must(b, b.disk.Rename(abs(orders), abs(binned))) }

func TestCrashUndelete(t *testing.T) {
	var total counts
	healthy := kafkaFiles(build(t)).without(marker)
	for name, s := range map[string]scenario{
		"segments":  {line: recoverAll + " --undelete", edits: edits(expired)},
		"directory": {line: recoverAll + " --undelete" + elsewhere, edits: edits(deleted)},
		"both":      {line: recoverAll + " --undelete", edits: edits(expired, deleted)},
	} {
		t.Run(name, func(t *testing.T) {
			commands := s.commands(t)
			fixture.Must(t, commands[0].after.equal(healthy))
			for _, c := range commands {
				crashEverywhere(t, &total, c, c.disk)
			}
		})
	}
	t.Log(total)
}
