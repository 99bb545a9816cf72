// Package quorum decides how a cluster gets its metadata log back: from the best
// copy that survives, or else from the partitions. It only reads.
//
// The plans are applied in three stages: the partitions', then the source's, then
// those of the nodes that take the source's log. So no node has the log before
// every partition is in place, and wherever a run stops, the next finds a copy
// that is as good as any, and goes on.
package quorum

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"logtool/pkg/internal/layout"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/recover/internal/plan"
)

// Wish is what the user has decided, and how to read.
type Wish struct {
	From           string // the real path of the copy's log directory
	FromPartitions bool
	Gone           []int32
	Voters         []kraft.Voter
	TopicIDs       []string
	Allowed        mend.Risks

	Quick bool
	Jobs  int
	Time  int64 // for new batches
}

// Decision is what is to be done. With a refusal, that is nothing.
type Decision struct {
	Copies []*Copy // one for each node
	Source *Copy   // whose Plan makes it the log that all are to have
	Built  bool
	Topics []Topic // if built
	Voters []int32 // as far as they are known
	// Partitions has the plans that take strays back and write topic ids.
	Partitions         []plan.Plan
	Warnings, Refusals []string
	// Unsafe says what must be mended before a start, though the plans are applied.
	Unsafe []string

	Wish
	ctx      context.Context
	cluster  string
	holdings []*holding
	disks    map[string]string // by directory id
	epoch    int32             // above any that a node has seen
	image    *kraft.Image      // of the source, unless built
}

// Decide looks at the nodes of one cluster. homes has each of their directories.
func Decide(ctx context.Context, cluster string, nodes []layout.Node, homes map[*layout.LogDir]*check.LogDir, wish Wish) (*Decision, error) {
	d := &Decision{Wish: wish, ctx: ctx, cluster: cluster, disks: map[string]string{}}
	for _, node := range nodes {
		if err := d.addNode(node, homes); err != nil {
			return nil, err
		}
	}
	for _, step := range []func() error{d.mendCopies, d.readHoldings, d.choose, d.settle} {
		if err := step(); err != nil {
			return nil, err
		}
		if len(d.Refusals) > 0 {
			d.Source, d.Built, d.Topics, d.Voters, d.Partitions, d.Warnings, d.Unsafe = nil, false, nil, nil, nil, nil, nil
			break
		}
	}
	return d, nil
}

func (d *Decision) settle() error {
	if d.Source == nil {
		return d.build()
	}
	return d.restore()
}

func (d *Decision) refuse(why string) { d.Refusals = append(d.Refusals, why) }
func (d *Decision) warn(what string)  { d.Warnings = append(d.Warnings, what) }

// risk is a refusal that names the flag, or with the flag a warning.
func (d *Decision) risk(risk mend.Risks, what, instead string) {
	if d.Allowed.Has(risk) {
		d.Warnings = append(d.Warnings, what)
	} else {
		d.Refusals = append(d.Refusals, fmt.Sprintf("%s. %s; or to go on as it is, add %s", what, instead, risk.Flag()))
	}
}

// missing lists those of the nodes that were neither given nor declared gone.
func (d *Decision) missing(nodes []int32) []int32 {
	return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(d.remaining(nodes), func(id int32) bool { return d.copyOf(id) != nil }))))
}

func (d *Decision) remaining(nodes []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(nodes), func(id int32) bool { return slices.Contains(d.Gone, id) })
}

func (d *Decision) copyOf(node int32) *Copy {
	if i := slices.IndexFunc(d.Copies, func(c *Copy) bool { return c.Node == node }); i >= 0 {
		return d.Copies[i]
	}
	return nil
}

func brokers(image *kraft.Image) []int32 { return slices.Collect(maps.Keys(image.Brokers)) }

func list(nodes []int32, separator string) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(nodes), "[]"), " ", separator)
}

func named(nodes []int32) string {
	if len(nodes) == 1 {
		return "node " + list(nodes, "")
	}
	return "nodes " + list(nodes, ", ")
}

// few gives the start of a long list.
func few(names []string) string {
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > 3 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:3], ", "), len(names)-3)
	}
	return strings.Join(names, ", ")
}
