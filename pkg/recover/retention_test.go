package recover_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/schema"
	"logtool/pkg/recover"
)

// sets logs settings, each as "NAME=VALUE" for the topic orders, "NODE:NAME=VALUE" for a
// broker or ":NAME=VALUE" for the cluster. A name alone is unset.
func (w *world) sets(settings string) {
	for setting := range strings.FieldsSeq(settings) {
		r := &schema.ConfigRecord{ResourceType: 2, ResourceName: "orders"}
		if node, rest, is := strings.Cut(setting, ":"); is {
			r.ResourceType, r.ResourceName, setting = 4, node, rest
		}
		name, value, set := strings.Cut(setting, "=")
		if r.Name = name; set {
			r.Value = &value
		}
		w.logs(r)
	}
}

func (w *world) usages(path, properties string) ([]recover.Usage, error) {
	file := ""
	if properties != "" {
		file = filepath.Join(w.TempDir(), "server.properties")
		w.write(file, properties)
	}
	return recover.Retention(w.Context(), []string{path}, file, recover.Options{})
}

func TestRetentionSaysWhereASettingIsMade(t *testing.T) {
	const dirs = "log.dirs=/data\n"
	for _, c := range []struct{ settings, file, want string }{
		{":log.retention.ms=1 1:log.retention.ms=2 retention.ms=3", dirs + "log.retention.ms=4", "3 topic"},
		{"retention.ms :log.retention.ms=1 1:log.retention.ms=2", "", "2 broker"},
		{"retention.ms :log.retention.ms=1 2:log.retention.ms=2", dirs + "log.retention.ms=4", "1 cluster"},
		{"retention.ms", dirs + "log.retention.hours=1\nlog.retention.minutes=2", "120000 file"},
		{"retention.ms", "\ufefflog.retention.hours = 2  \r\n# log.retention.ms=1\r\nlog.dirs=${DATA}\r\n", "7200000 file"},
		{"retention.ms", dirs + "log.retention.hours=-1", "-1 file"},
		{"retention.ms", dirs, "604800000 default"},
		{"retention.ms", "", "604800000 assumed"},
	} {
		w := newNode(t, "clean")
		w.sets(c.settings)
		usages, err := w.usages(w.dir, c.file)
		fixture.Must(t, err)
		if s := usages[0].Settings[1]; s.Name != "retention.ms" || s.Value+" "+s.Origin != c.want {
			t.Errorf("%+v: got %+v", c, s)
		}
	}
	w := newNode(t, "clean")
	if _, err := w.usages(w.dir, dirs+"log.retention.bytes=1GB"); err == nil || !strings.Contains(err.Error(), `server.properties: the value for retention.bytes, "1GB"`) {
		t.Error(err)
	}
}

func TestRetentionGivesReasons(t *testing.T) {
	const cleaned = `printf '0\n1\norders 0 %d\n' >cleaner-offset-checkpoint`
	for name, c := range map[string]struct {
		settings, script string
		want             string // each reason's code, with the start of its command
	}{
		"past the limit":               {"cleanup.policy=delete retention.ms=1", "", "overdue:logtool trim"},
		"past an assumed one":          {"retention.ms", "", "overdue:"},
		"no limit":                     {"", "", "unlimited:kafka-configs.sh --bootstrap-server"},
		"no policy":                    {"cleanup.policy= retention.ms=1", "", "unlimited:"},
		"no metadata":                  {"", "rm -r __cluster_metadata-0", "settings-unknown:kafka-configs.sh --bootstrap-server"},
		"compacted by the file":        {"retention.ms=1", fmt.Sprintf(cleaned, 197), "settings-unknown:kafka-configs.sh --bootstrap-server"},
		"tiered":                       {"remote.storage.enable=true local.retention.ms=1", "", "tiered:"},
		"a dead cleaner":               {"cleanup.policy=compact", fmt.Sprintf(cleaned, 197), "cleaner-behind:logtool compact, compacted:"},
		"a patient one":                {"cleanup.policy=compact min.cleanable.dirty.ratio=0.9", fmt.Sprintf(cleaned, 197), "cleaner-waiting:kafka-configs.sh --bootstrap-server, compacted:"},
		"one that has waited too long": {"cleanup.policy=compact min.cleanable.dirty.ratio=0.9 max.compaction.lag.ms=1", fmt.Sprintf(cleaned, 197), "cleaner-behind:logtool compact, compacted:"},
		"damage that stops it":         {"cleanup.policy=compact", "printf x | dd of=orders-0/00000000000000000000.log bs=1 seek=5000 conv=notrunc", "damage:logtool verify"},
		"a leftover":                   {"cleanup.policy=", "cp orders-0/00000000000000000000.log orders-0/00000000000000000000.log.cleaned", "unlimited:, leftover:"},
		"about to be a stray":          {"", "cp gzip-0/partition.metadata orders-0", "set-aside:logtool verify"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newNode(t, "clean")
			w.sets(c.settings)
			w.sh(c.script)
			usages, err := w.usages(w.dir, "")
			fixture.Must(t, err)
			if got := reasonsOf(usages[0]); got != c.want || usages[0].Damaged != strings.HasPrefix(c.want, "damage") {
				t.Errorf("got %q, want %q\n%+v", got, c.want, usages[0])
			}
		})
	}
}

func reasonsOf(u recover.Usage) string {
	var all []string
	for _, r := range u.Reasons {
		words := strings.Fields(r.Fix)
		all = append(all, r.Code+":"+strings.Join(words[:min(len(words), 2)], " "))
	}
	return strings.Join(all, ", ")
}

func TestOnlyTheLargestPartitionSetsATopicsLimit(t *testing.T) {
	w := newNode(t, "clean")
	w.sh("rm -r orders-1; cp -r orders-0 orders-1; rm orders-1/00000000000000000000.*")
	usages, err := w.usages(w.logDir, "")
	fixture.Must(t, err)
	if first, second := usages[0], usages[1]; first.Reasons[0].Fix == "" || second.Topic != "orders" || second.Reasons[0].Code != "unlimited" || second.Reasons[0].Fix != "" {
		t.Errorf("%+v\n%+v", first, second)
	}
}

func TestRetentionFindsStraysAndUndoData(t *testing.T) {
	w := newNode(t, "clean")
	_, err := recover.Trim(t.Context(), w.top("gzip-0"), recover.Trimming{Keep: new(int64(0)), Writing: recover.Writing{NoUndo: true}})
	fixture.Must(t, err)
	_, err = recover.Truncate(t.Context(), w.top("txn-0"), recover.Truncation{To: 0})
	fixture.Must(t, err)
	w.logs(&schema.RemoveTopicRecord{TopicID: w.topicID()})
	w.sh("mv orders-0 " + asideOrders + "-stray; cp -r gzip-0 gzip-0.1-stray")
	usages, err := w.usages(w.logDir, "")
	fixture.Must(t, err)
	for dir, want := range map[string]string{
		asideOrders + "-stray": "set-aside:rm -r", "gzip-0.1-stray": "set-aside:logtool stat", "txn-0": "undo-data:logtool undo",
		"__share_group_state-0": "unlimited:",
	} {
		if u := usages[slices.IndexFunc(usages, func(u recover.Usage) bool { return u.Path == w.top(dir) })]; reasonsOf(u) != want {
			t.Errorf("%s: want %q: %+v", dir, want, u)
		}
	}
	if !slices.IsSortedFunc(usages, func(a, b recover.Usage) int { return int(b.Bytes - a.Bytes) }) {
		t.Error("the largest is not first")
	}
}
