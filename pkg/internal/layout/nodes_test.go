package layout_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
)

func TestNodes(t *testing.T) {
	meta := func(cluster string, node int, disk string) string {
		return fmt.Sprintf("cluster.id=%s\ndirectory.id=%sA\nnode.id=%d\nversion=1\n", cluster, strings.Repeat(disk, 21), node)
	}
	for want, metas := range map[string][]string{
		"x 1:b 2:ac":                      {meta("x", 2, "B"), meta("x", 1, "C"), meta("x", 2, "D")},
		"x -1:a -1:c 1:b":                 {"", meta("x", 1, "C"), "\x00"},
		"b/meta.properties: has cluster":  {meta("x", 1, "B"), meta("y", 2, "C")},
		"b/meta.properties: has director": {meta("x", 1, "B"), meta("x", 2, "B")},
	} {
		var inventory layout.Inventory
		for i, content := range metas {
			dir := filepath.Join(t.TempDir(), string(rune('a'+i)))
			if err := os.Mkdir(dir, 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(filepath.Join(dir, layout.MetaProperties), []byte(content), 0o644); err != nil {
				t.Fatal(err)
			}
			inventory = append(inventory, layout.NewLogDir(vfs.Host, dir))
		}
		nodes, got, err := inventory.Nodes()
		for _, n := range nodes {
			got += fmt.Sprintf(" %d:", n.ID)
			for _, d := range n.Dirs {
				got += filepath.Base(d.Path)
			}
		}
		if got != want && (err == nil || !strings.Contains(filepath.ToSlash(err.Error()), want)) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
