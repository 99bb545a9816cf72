package space

import (
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/segfile"
)

// explainLeftovers tells of the files of an unfinished deletion or compaction.
func (x *explainer) explainLeftovers() error {
	var total int64
	for _, f := range x.Findings {
		if _, is := f.Fact.(check.Remnant); is {
			n, err := sizeUnder(x.Source, f.Path)
			if total += n; err != nil {
				return err
			}
		}
	}
	if x.usage.Bytes += total; x.Live {
		x.add(leftovers, total, "", "the broker is still deleting or compacting these files")
	} else {
		x.add(leftovers, total, "", "a deletion or compaction was not finished; a broker's next start removes these files")
	}
	return nil
}

func (x *explainer) explainUndo() error {
	if !x.Listing.Has(layout.StateDir) {
		return nil
	}
	entries, err := x.Source.ReadDir(layout.StatePath(x.Dir, ""))
	var total int64
	for _, e := range entries {
		if err == nil && (e.Type.IsDir() && e.Name != layout.PendingDir || strings.HasPrefix(e.Name, segfile.CutPrefix)) {
			var n int64
			n, err = sizeUnder(x.Source, layout.StatePath(x.Dir, e.Name))
			total += n
		}
	}
	x.usage.Bytes += total
	x.add(undoData, total, x.writable(say.Command("undo", x.Dir, "--discard")), "logtool keeps what its repairs removed, and no broker frees that. To give up undoing them%s", x.whenStopped())
	return err
}

// sizeUnder is that of a file, or of all in a directory. What has just gone has none.
func sizeUnder(t source.Tree, path string) (int64, error) {
	info, err := t.Lstat(path)
	if source.Missing(err) {
		return 0, nil
	} else if err != nil || !info.Mode.IsDir() {
		return info.Size, err
	}
	entries, err := t.ReadDir(path)
	var total int64
	for _, e := range entries {
		if err == nil {
			var n int64
			n, err = sizeUnder(t, filepath.Join(path, e.Name))
			total += n
		}
	}
	return total, err
}

// ExplainAside tells of a directory that a broker does not serve. image may be nil.
func ExplainAside(home *check.LogDir, a layout.Aside, image *kraft.Image) (*Usage, error) {
	bytes, err := a.Bytes(home.Source)
	if err != nil {
		return nil, err
	}
	id, err := evidence.TopicID(home.Source, a.Dir)
	r := Reason{Code: setAside, Bytes: bytes}
	remove := say.OnHost("rm -r", a.Dir)
	switch node := home.Files.Meta.Claims.Node(); {
	case a.Kind == layout.Future:
		r.Message = "the partition is being moved here from another log directory, and takes room in both until that is done"
	case a.Kind == layout.Delete:
		r.Message = "it is being deleted; a broker removes it a minute after it starts"
	case image != nil && id.Claims != "" && deleted(image, id.Claims):
		r.Message, r.Fix = "a stray, which no broker frees. Its topic has been deleted; if you do not want it back", remove
	case id.Claims != "" && id.Claims == image.TopicID(a.Topic) && elsewhere(image.Topics[a.Topic].Partitions[a.Number], node):
		r.Message, r.Fix = "a stray, which no broker frees. The partition now belongs to other nodes; if they have its records", remove
	default:
		r.Message, r.Fix = "a stray, which no broker frees. It may be the only copy of its records, and logtool adopt brings them back. To see what it holds", say.Command("stat", a.Dir)
	}
	if !mount.Local(a.Dir) && r.Fix == remove && !strings.HasPrefix(remove, "ssh ") { // an archive or a bucket
		r.Fix = ""
	}
	return &Usage{Dir: a.Dir, Partition: a.Partition, Bytes: bytes, Reasons: []Reason{r}}, err
}

func deleted(image *kraft.Image, id string) bool {
	_, is := image.Deleted[id]
	return is
}

func elsewhere(replicas []kraft.Replica, node int32) bool {
	return node != kraft.NoNode && len(replicas) > 0 && !slices.ContainsFunc(replicas, func(r kraft.Replica) bool { return r.Node == node })
}
