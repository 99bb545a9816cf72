//go:build interop

package fleet

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"logtool/cmd"
	"logtool/pkg/recover"
)

// parse reads metrics with the parser that node_exporter uses.
func parse(t *testing.T, text []byte) model.Vector {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	check(t, err)
	var all model.Vector
	for _, family := range families {
		samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		check(t, err)
		all = append(all, samples...)
	}
	return all
}

func promtool(t *testing.T, stdin []byte, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "promtool", args...)
	command.Stdin = bytes.NewReader(stdin)
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("promtool %v: %v\n%s", args, err, out)
	}
}

func damaged(t *testing.T, name string) string {
	dir := logs(t, name)
	check(t, os.Truncate(filepath.Join(dir, "orders-0/00000000000000000197.log"), 9000))
	return dir
}

func TestShardsShareACollectorAndAddUp(t *testing.T) {
	dir := damaged(t, "a \"quote\", a \\, a\nline, an é and \xff")
	var whole recover.Report
	check(t, json.Unmarshal(logtool(t, 1, "verify", dir, "--json"), &whole))
	sums, seen := map[string]int64{}, map[model.Fingerprint]bool{}
	for _, shard := range []string{"0/3", "1/3", "2/3"} {
		var text bytes.Buffer
		exit := cmd.Run([]string{"verify", dir, "--format", "prometheus", "--shard", shard}, nil, &text, t.Output())
		promtool(t, text.Bytes(), "check", "metrics")
		for _, s := range parse(t, text.Bytes()) {
			if seen[s.Metric.Fingerprint()] || string(s.Metric["path"]) != strings.ToValidUTF8(dir, "\uFFFD") {
				t.Errorf("repeated, or of another path: %v", s)
			}
			seen[s.Metric.Fingerprint()] = true
			name := strings.TrimPrefix(string(s.Metric[model.MetricNameLabel]), "logtool_verify_")
			if sums[name] += int64(s.Value); name == "ok" && (s.Value == 1) != (exit == 0) {
				t.Errorf("%v with exit %d", s, exit)
			}
		}
	}
	for name, want := range map[string]int64{
		"partitions": int64(whole.Partitions), "segments": whole.Segments, "records": whole.Records, "bytes": whole.Bytes,
		"findings": int64(len(whole.Findings)), "findings_by_code": int64(len(whole.Findings)), "complete": 3, "ok": 2,
	} {
		if sums[name] != want {
			t.Errorf("%s adds up to %d, want %d", name, sums[name], want)
		}
	}
}

// Each state of a host fires its own alert of the page, and no other.
func TestAlerts(t *testing.T) {
	rules, _ := blocks(t)
	metrics := func(exit int, dir string) []byte { return logtool(t, exit, "verify", dir, "--format", "prometheus") }
	healthy := metrics(0, logs(t, "logs"))
	script := "rule_files: [rules.yaml]\nevaluation_interval: 1h\ntests:\n"
	for _, c := range []struct {
		text  []byte
		hours int // since the check
		alert string
	}{
		{healthy, 25, ""},
		{healthy, 37, "KafkaLogCheckStale"},
		{metrics(1, damaged(t, "logs")), 1, "KafkaLogDamaged"},
		{metrics(2, filepath.Join(t.TempDir(), "nowhere")), 1, "KafkaLogCheckFailed"},
		{nil, 1, "KafkaLogCheckMissing"},
	} {
		script += "- interval: 1h\n  input_series:\n  - {series: 'up{job=\"kafka-hosts\",instance=\"a\"}', values: 1+0x48}\n"
		for _, s := range parse(t, c.text) {
			if s.Metric["instance"] = "a"; s.Metric[model.MetricNameLabel] == "logtool_verify_end_timestamp_seconds" {
				if age := model.Now().Unix() - int64(s.Value); age < 0 || age > 3600 {
					t.Errorf("%v is not now", s)
				}
				s.Value = 0 // where promtool's clock starts
			}
			script += fmt.Sprintf("  - {series: '%v', values: %v+0x48}\n", s.Metric, s.Value)
		}
		want := ""
		if c.alert != "" {
			want = fmt.Sprintf(`{labels: '{alertname="%s"}', value: 1}`, c.alert)
		}
		script += fmt.Sprintf("  promql_expr_test:\n  - {expr: 'count by (alertname) (ALERTS{alertstate=\"firing\"})', eval_time: %dh, exp_samples: [%s]}\n", c.hours, want)
	}
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), rules, 0o644))
	check(t, os.WriteFile(filepath.Join(dir, "test.yaml"), []byte(script), 0o644))
	promtool(t, nil, "test", "rules", filepath.Join(dir, "test.yaml"))
}
