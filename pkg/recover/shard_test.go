package recover

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"logtool/pkg/internal/fixture"
)

func TestShardsAddUpToOneCheck(t *testing.T) {
	a, b := fixture.Copy(t, "clean"), fixture.Copy(t, "clean")
	fixture.Must(t, os.RemoveAll(filepath.Join(b, "__cluster_metadata-0")))
	for _, gone := range []string{"txn-0", "__cluster_metadata-0", "orders-0/00000000000000000197.index"} {
		fixture.Must(t, os.RemoveAll(filepath.Join(a, gone)))
	}
	fixture.Must(t, os.Mkdir(filepath.Join(a, "backup"), 0o755))
	fixture.Write(t, filepath.Join(a, "log-start-offset-checkpoint"), []byte("junk"))
	meta := regexp.MustCompile(`(?m)^(node|directory)\.id=.*$`).ReplaceAll(fixture.Read(t, filepath.Join(b, "meta.properties")), nil)
	fixture.Write(t, filepath.Join(b, "meta.properties"), append(meta, "node.id=7\n"...))
	fixture.Must(t, os.Truncate(slices.Max(fixture.Glob(t, b, "orders-0/*.log")), 0))

	tally := func(reports ...*Report) (lines []string) {
		var partitions, records int64
		for _, r := range reports {
			partitions, records = partitions+int64(r.Partitions), records+r.Records
			for _, f := range r.Findings {
				lines = append(lines, fmt.Sprintln(f.Code, f.Path, f.Message))
			}
			for _, set := range r.Replicas {
				lines = append(lines, fmt.Sprintln(set.Topic, set.Partition, set.AtRisk, len(set.Copies)))
			}
		}
		slices.Sort(lines)
		return append(lines, fmt.Sprint(partitions, records))
	}
	for _, paths := range [][]string{{a}, {a, b}} {
		whole, err := Verify(t.Context(), paths, Options{})
		fixture.Must(t, err)
		if len(whole.Findings) < 4 || (len(whole.Replicas) > 0) != (len(paths) > 1) {
			t.Fatalf("too little is wrong: %v", tally(whole))
		}
		for _, n := range []int{2, 5} {
			parts := make([]*Report, n)
			for i := range parts {
				if parts[i], err = VerifyShard(t.Context(), paths, i, n, Options{}); err != nil || parts[i].Partitions == whole.Partitions {
					t.Fatalf("%d/%d: %+v, %v", i, n, parts[i], err)
				}
			}
			if got, want := tally(parts...), tally(whole); !slices.Equal(got, want) {
				t.Errorf("%d shards:\n%v\nwant\n%v", n, got, want)
			}
		}
	}
}
