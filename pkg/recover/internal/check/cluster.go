package check

import (
	"cmp"
	"io"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/evidence"
)

// Node is one node of a cluster, with the Env in which its directories are checked.
type Node struct {
	*Env
	ID int32 // or kraft.NoNode
}

// Nodes divides the log directories among their nodes. It gives none unless they
// are evidently several nodes': a mere difference of ids may be one node's fault.
// From then on all go by the copy of the metadata log that a quorum would follow.
func (e *Env) Nodes() (nodes []Node, err error) {
	disks, err := e.node()
	if err != nil || disks.agreed(func(d *disk) string { return d.meta.Claims.NodeID }) != "" || len(disks) < 2 {
		return nil, err
	}
	// A copy that cannot be read is left to the check of its partition.
	e.metadata.Do(func() { e.metadata.value, e.metadata.err = e.newestMetadata(disks) })
	ids := map[*layout.LogDir]string{}
	for _, d := range disks {
		ids[d.LogDir] = cmp.Or(registry{cmp.Or(e.metadata.value, new(kraft.Image)), disks, d}.owner(), d.meta.Claims.NodeID)
	}
	if !slices.ContainsFunc(disks, func(a *disk) bool {
		return slices.ContainsFunc(disks, func(b *disk) bool {
			return differ(ids[a.LogDir], ids[b.LogDir]) && (a.overlaps(b) || e.lists(a) && e.lists(b) || a.hasHeld(b))
		})
	}) {
		return nil, nil
	}
	grouped, _, err := e.Inventory.Nodes()
	if err != nil && !slices.ContainsFunc(disks, func(d *disk) bool { return d.Whole }) {
		return nil, nil // single partitions may come from anywhere
	}
	for _, n := range grouped {
		own := &Env{
			Ctx: e.Ctx, Inventory: n.Dirs, Meter: e.Meter, Workers: e.Workers, MaxBatchBytes: e.MaxBatchBytes, MetadataSource: e.MetadataSource,
			MetadataDir: e.MetadataDir, Held: e.Held, Interval: e.Interval, RebuildAll: e.RebuildAll, Identity: e.Identity,
		}
		own.indexesHeld.Store(indexBudget - indexBudget/int64(len(grouped)))
		if e.metadata.value != nil {
			own.metadata.Do(func() { own.metadata.value = e.metadata.value })
		}
		nodes = append(nodes, Node{own, n.ID})
	}
	return nodes, err
}

// hasHeld reports whether the disk's checkpoint has a partition that is on another.
func (d *disk) hasHeld(other *disk) bool {
	files, err := evidence.OfLogDir(d.Source, d.Path, true) // the call has read it before
	return err == nil && slices.ContainsFunc(other.Asked, func(p layout.Partition) bool {
		_, held := files.Line(checkpoint.HighWaterMark, p.Partition)
		return held
	})
}

// lists reports whether the metadata log knows the node that a disk names.
func (e *Env) lists(d *disk) bool {
	return slices.Contains(Listed(e.metadata.value), d.meta.Claims.Node())
}

// Listed gives the brokers and voters of an image, which may be nil, in order.
func Listed(image *kraft.Image) (ids []int32) {
	if image == nil {
		return nil
	}
	for id := range image.Brokers {
		ids = append(ids, id)
	}
	for _, v := range image.Voters {
		ids = append(ids, v.Node)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// newestMetadata reads the whole copy with the highest epoch, and then offset.
func (e *Env) newestMetadata(disks node) (best *kraft.Image, _ error) {
	if e.MetadataDir != "" {
		return e.findMetadata()
	}
	var bestEnd int64
	for _, d := range disks {
		place := layout.Partition{Source: d.Source, Dir: filepath.Join(d.Path, layout.MetadataLog)}
		log, err := logview.Open(place, new(evidence.LogDir))
		if err != nil {
			continue
		}
		end, _ := log.End(e.Ctx)
		if image, _ := kraft.ReadImage(e.Ctx, d.Source, place.Dir); image != nil && (best == nil || cmp.Or(cmp.Compare(image.Epoch, best.Epoch), cmp.Compare(end.Offset, bestEnd)) > 0) {
			best, bestEnd = image, end.Offset
		}
	}
	return best, e.Ctx.Err()
}

// Usually is what a broker usually does about a kind of finding.
func Usually(code string) string { return Codes[Rank(code)].broker }

// OpenLog opens a partition to be read by offset, at the pace that was asked for.
func (e *Env) OpenLog(place layout.Partition, logDir *evidence.LogDir) (*logview.Log, error) {
	if e.Meter.limiter != nil {
		place.Source = pacedTree{place.Source, e}
	}
	return logview.OpenPlaced(e.Ctx, place, logDir)
}

type pacedTree struct {
	source.Tree
	env *Env
}

func (t pacedTree) Open(path string) (source.File, int64, error) {
	f, size, err := t.Tree.Open(path)
	if err != nil {
		return nil, 0, err
	}
	return pacedFile{f, &metered{Meter: t.env.Meter, ctx: t.env.Ctx, r: f}}, size, nil
}

type pacedFile struct {
	source.File
	paced io.ReaderAt
}

func (f pacedFile) ReadAt(p []byte, position int64) (int, error) { return f.paced.ReadAt(p, position) }
