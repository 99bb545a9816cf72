package recover_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/schema"
	"logtool/pkg/recover"
	"logtool/pkg/segment/batch"
)

// adopters are three nodes that hold empty-0, and a source.
type adopters struct {
	*testing.T
	nodes   []*world
	source  string
	targets []string
}

func newAdopters(t *testing.T, source string) *adopters {
	from, name, _ := strings.Cut(source, "/")
	a := &adopters{T: t, source: filepath.Join(fixture.Copy(t, from), name)}
	for i := range 3 {
		n := &world{T: t, logDir: t.TempDir()}
		for _, name := range []string{"empty-0", "orders-0", layout.MetadataLog} {
			fixture.Must(t, fixture.CopyTo(n.top(name), "clean/"+name))
		}
		for _, name := range append([]string{metaFile, layout.Marker}, checkpoint.OffsetFiles...) {
			fixture.Write(t, n.top(name), fixture.Read(t, filepath.Join(fixture.Root(), "clean", name)))
		}
		n.dir = n.top("empty-0")
		n.identify(func(m *checkpoint.Meta) {
			m.NodeID, m.DirectoryID = fmt.Sprint(i+1), schema.UUID{1, byte(i)}.String()
		})
		a.nodes, a.targets = append(a.nodes, n), append(a.targets, n.dir)
	}
	a.logs(&schema.PartitionRecord{TopicID: a.topicID(), Replicas: []int32{1, 2, 3}})
	return a
}

func (w *world) identify(change func(*checkpoint.Meta)) {
	m := w.meta()
	change(&m)
	fixture.Write(w, w.top(metaFile), checkpoint.FormatMeta(m))
}

func (a *adopters) topicID() schema.UUID {
	id, err := checkpoint.ParseTopicID(fixture.Read(a, filepath.Join(fixture.Root(), "clean/empty-0", checkpoint.TopicIDFile)))
	fixture.Must(a, err)
	return uuidOf(a.T, id)
}

// logs adds to every node's metadata log.
func (a *adopters) logs(records ...schema.Record) {
	for _, n := range a.nodes {
		n.logs(records...)
	}
}

func (a *adopters) configure(name, value string) {
	a.logs(&schema.ConfigRecord{ResourceType: 2, ResourceName: "empty", Name: name, Value: &value})
}

// sourceOf replaces the source with one segment of these batches.
func (a *adopters) sourceOf(batches ...batch.Batch) {
	a.source = filepath.Join(a.TempDir(), "backup")
	fixture.Must(a, os.Mkdir(a.source, 0o755))
	fixture.Write(a, filepath.Join(a.source, fmt.Sprintf("%020d.log", batches[0].BaseOffset)), fixture.Encode(a, batches...))
}

func (a *adopters) try(how recover.Adoption) (*recover.Outcome, error) {
	return recover.Adopt(a.Context(), a.source, a.targets, how)
}

// adopt requires a success that leaves the targets alike, and sound.
func (a *adopters) adopt(how recover.Adoption) *recover.Outcome {
	a.Helper()
	o, err := a.try(how)
	if fixture.Must(a, err); !o.OK {
		a.Fatalf("not adopted: %+v", o)
	}
	for _, target := range a.targets {
		fixture.SameTree(a, fixture.Tree(a, target), fixture.Tree(a, a.targets[0]))
		report, err := recover.Verify(a.Context(), []string{target}, recover.Options{Depth: recover.Deep})
		if fixture.Must(a, err); alarms(report.Findings) != "" || slices.ContainsFunc(report.Findings, func(f recover.Finding) bool { return f.Code == recover.CodeOpenTransaction }) {
			a.Fatalf("after the adoption: %+v", report.Findings)
		}
	}
	return o
}

// trees is every file of the nodes but their markers, and of the source.
func (a *adopters) trees() map[string]string {
	all := fixture.Tree(a, a.source)
	for i, n := range a.nodes {
		for path, data := range n.tree() {
			if slices.Contains(checkpoint.OffsetFiles, path) { // a line that undo puts back comes last
				data = strings.Join(slices.Sorted(strings.Lines(data)), "")
			}
			all[fmt.Sprint(i, "/", path)] = data
		}
	}
	return all
}

// lines gives empty-0's on the first node, by the first word of each checkpoint's name.
func (a *adopters) lines() string {
	found := map[string]bool{}
	for _, name := range checkpoint.OffsetFiles {
		lines, err := checkpoint.ParseOffsets(fixture.Read(a, a.nodes[0].top(name)))
		fixture.Must(a, err)
		for _, line := range lines {
			if word, _, _ := strings.Cut(name, "-"); line.Topic == "empty" {
				found[fmt.Sprint(word, "=", line.Offset)] = true
			}
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(found)), " ")
}

func batchesIn(t *testing.T, dir string) (all []fixture.Located) {
	for _, path := range fixture.Glob(t, dir, "*.log") {
		all = append(all, fixture.Split(t, fixture.Read(t, path))...)
	}
	return all
}
