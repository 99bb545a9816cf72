package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fatih/color"

	"logtool/cmd/internal/screen"
	"logtool/pkg/partition"
	"logtool/pkg/recover"
)

// LogDirs writes the ids of log directories, and what they have set aside.
func (r Report) LogDirs(dirs []*partition.LogDirSummary) {
	var aside []partition.SetAside
	for _, d := range dirs {
		aside = append(aside, d.SetAside...)
		if d.ReadOffset != nil {
			r.Line()
			r.Text("", fmt.Sprintf("%s is Graylog's journal, processed up to offset %d.", d.Path, *d.ReadOffset))
		}
		if d.ClusterID+d.DirectoryID == "" && d.NodeID == nil && len(d.Voters) == 0 {
			continue
		}
		node := "-"
		if d.NodeID != nil {
			node = fmt.Sprint(*d.NodeID)
		}
		r.Line()
		r.Text("", d.Path, color.Bold)
		r.Text("", fmt.Sprintf("Cluster %s, node %s, directory %s.", cmp.Or(d.ClusterID, "-"), node, cmp.Or(d.DirectoryID, "-")))
		var voters []string
		for _, v := range d.Voters {
			voters = append(voters, strings.TrimSuffix(fmt.Sprintf("node %d (%s)", v.NodeID, v.DirectoryID), " ()"))
		}
		if voters != nil {
			r.Text("Voters: ", strings.Join(voters, ", ")+".")
		}
	}
	r.setAside(aside)
}

// listed is how many set-aside directories are shown.
const listed = 10

func (r Report) setAside(aside []partition.SetAside) {
	if len(aside) == 0 {
		return
	}
	slices.SortStableFunc(aside, func(a, b partition.SetAside) int { return cmp.Compare(b.Bytes, a.Bytes) })
	var total int64
	for _, a := range aside {
		total += a.Bytes
	}
	r.Line()
	r.Text("", fmt.Sprintf("Set aside: %s, %s", screen.Count(len(aside), "partition"), screen.Size(total)), color.Bold)
	var rows [][]string
	for _, a := range aside[:r.atMost(listed, len(aside))] {
		rows = append(rows, []string{r.Paint(a.Path), screen.Size(a.Bytes)})
	}
	r.Table("", []string{"DIRECTORY", ">SIZE"}, rows)
	r.more("", len(aside)-len(rows), "partition")
}

// strays is the headline if a start would turn partitions into strays, or "".
func strays(findings []recover.Finding) string {
	n := 0
	for _, f := range findings {
		if f.Stray {
			n++
		}
	}
	switch n {
	case 0:
		return ""
	case 1:
		return "a start would turn 1 partition into a stray"
	}
	return "a start would turn " + screen.Count(n, "partition") + " into strays"
}
