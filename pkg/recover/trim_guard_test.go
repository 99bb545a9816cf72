package recover_test

import (
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/schema"
	"logtool/pkg/recover"
)

func TestTrimKnowsCompactedAndTieredTopics(t *testing.T) {
	policy := func(broker, value string) schema.Record {
		return &schema.ConfigRecord{ResourceType: 4, ResourceName: broker, Name: "log.cleanup.policy", Value: &value}
	}
	own := func(name, value string) schema.Record {
		return &schema.ConfigRecord{ResourceType: 2, ResourceName: "orders", Name: name, Value: &value}
	}
	const line = `printf '0\n1\norders 0 0\n' >log-start-offset-checkpoint; `
	for name, c := range map[string]struct {
		records         []schema.Record
		script, refusal string
	}{
		"the cluster's default":      {[]schema.Record{policy("", "compact")}, "", "compacted"},
		"this broker's":              {[]schema.Record{policy("", "delete"), policy("1", "delete,compact")}, "", "compacted"},
		"another broker's":           {[]schema.Record{policy("2", "compact")}, "", ""},
		"the topic overrules":        {[]schema.Record{policy("", "compact"), own("cleanup.policy", "delete")}, "", ""},
		"tiered in the metadata":     {[]schema.Record{own("remote.storage.enable", "true")}, "", "tiered"},
		"a line at the base":         {nil, line, "tiered"},
		"the same, with no metadata": {nil, line + "rm -r __cluster_metadata-0", "tiered"},
		"the same, after a kill":     {nil, line + "rm -r __cluster_metadata-0 .kafka_cleanshutdown", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newNode(t, "clean")
			if c.records != nil {
				w.logs(c.records...)
			}
			w.sh(c.script)
			trimming := recover.Trimming{Keep: new(int64(0)), Writing: recover.Writing{NoUndo: true}}
			o, err := recover.Trim(t.Context(), w.dir, trimming)
			if fixture.Must(t, err); o.Changed != (c.refusal == "") || !strings.Contains(strings.Join(o.Refusals, ""), c.refusal) {
				t.Fatalf("%+v", o)
			}
			trimming.Force = true
			if _, err := recover.Trim(t.Context(), w.dir, trimming); err != nil || len(fixture.Glob(t, w.dir, "*.log")) != 1 {
				t.Errorf("it was not trimmed with force: %v", err)
			}
		})
	}
}

func TestATrimDoesNotMakeATopicLookTiered(t *testing.T) {
	w := newNode(t, "clean")
	w.write(w.top("log-start-offset-checkpoint"), "0\n1\norders 0 5\n")
	for _, before := range []int64{200, 400} {
		if o, err := recover.Trim(t.Context(), w.dir, recover.Trimming{Before: &before, Writing: recover.Writing{NoUndo: true}}); err != nil || !o.Changed {
			t.Errorf("before %d: %+v, %v", before, o, err)
		}
	}
}
