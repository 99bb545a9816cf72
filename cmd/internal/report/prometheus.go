package report

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"logtool/pkg/recover"
)

// Check is one run of verify. Its path, depth and shard tell it from other runs on a host.
type Check struct {
	Path           string
	Depth          recover.Depth // that was asked for
	Shard, Shards  int
	Started, Ended time.Time
	Result         *recover.Report // nil if the check could not begin
	Complete       bool
}

// Prometheus gives the check in the text format of node_exporter's textfile
// collector. No label names a partition or a file within the path, so the number
// of series does not grow with the logs or their damage.
func (c Check) Prometheus() []byte {
	path := regexp.MustCompile(`://[^/]*@`).ReplaceAllString(c.Path, "://") // it may hold a password
	path = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(strings.ToValidUTF8(path, "\uFFFD"))
	m := &gauges{labels: fmt.Sprintf(`path="%s",depth="%s",shard="%d/%d"`, path, c.Depth, c.Shard, c.Shards)}
	if r := c.Result; r != nil {
		m.one("partitions", "Partitions that the check was to read.", float64(r.Partitions))
		m.one("segments", "Segments that were checked.", float64(r.Segments))
		m.one("records", "Records in the intact batches that were read.", float64(r.Records))
		m.one("bytes", "Size of the intact batches that were read.", float64(r.Bytes))
		m.findings(r.Findings)
	}
	m.one("duration_seconds", "How long the check took.", c.Ended.Sub(c.Started).Seconds())
	m.one("end_timestamp_seconds", "When the check ended.", float64(c.Ended.Unix()))
	truth := map[bool]float64{true: 1}
	m.one("complete", "1 if the check read all that it was asked to.", truth[c.Complete])
	// The verdict is last, so that a file which was cut short has none.
	m.one("ok", "1 if the check was complete and passed.", truth[c.Complete && c.Result.OK])
	return m.text
}

type gauges struct {
	labels string // of every series
	text   []byte
}

func (g *gauges) one(name, help string, value float64) {
	g.family(name, help, map[string]float64{"": value})
}

// family writes a gauge, whose values are keyed by their further labels.
func (g *gauges) family(name, help string, values map[string]float64) {
	if len(values) > 0 {
		g.text = fmt.Appendf(g.text, "# HELP logtool_verify_%s %s\n# TYPE logtool_verify_%[1]s gauge\n", name, help)
	}
	for _, more := range slices.Sorted(maps.Keys(values)) {
		g.text = fmt.Appendf(g.text, "logtool_verify_%s{%s%s} %s\n", name, g.labels, more, strconv.FormatFloat(values[more], 'f', -1, 64))
	}
}

func (g *gauges) findings(findings []recover.Finding) {
	label := func(s recover.Severity) string { return fmt.Sprintf(`,severity="%s"`, s) }
	bySeverity := map[string]float64{label(recover.Error): 0, label(recover.Warning): 0, label(recover.Note): 0}
	byCode := map[string]float64{}
	for _, f := range findings {
		bySeverity[label(f.Severity)]++
		byCode[fmt.Sprintf(`%s,code="%s"`, label(f.Severity), f.Code)]++
	}
	g.family("findings", "Findings of each severity.", bySeverity)
	g.family("findings_by_code", "Findings of each code that was found.", byCode)
}
