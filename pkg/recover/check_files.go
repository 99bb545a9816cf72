package recover

import (
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/segment/segfile"
)

// loadedSuffixes are those whose names a broker parses as offsets.
var loadedSuffixes = append([]string{layout.Log, layout.Snapshot}, layout.Indexes...)

// checkFiles looks for what does not belong in the directory.
func (p *part) checkFiles() error {
	var own []source.Entry
	for _, e := range p.listing.Entries {
		_, suffix, numbered := layout.Parse(e.Name)
		path := filepath.Join(p.Dir, e.Name)
		switch {
		case e.Type.IsDir():
		case slices.Contains(loadedSuffixes, filepath.Ext(e.Name)) && !slices.Contains(loadedSuffixes, suffix):
			f := p.add(foreignFile, Error, path, "its name ends as a segment's does, but is not an offset of 20 digits").
				fix(fmt.Sprintf("move it out of the partition, or rename it: mv %s %s", quotePath(path), quotePath(path+".bak")))
			if len(p.segments) == 0 && !segfile.HasSidecars(p.listing) && p.LogDir == "" {
				f.Code, f.Message, f.Fix = unknownFormat, "nothing in this directory is named as Kafka's files are", "if it is a copied segment: "+command("verify", path)
			}
		case numbered || layout.KindOf(e.Name) != layout.BatchFile:
			own = append(own, e)
		}
	}
	if interrupted, err := p.Interrupted(); err != nil {
		return err
	} else if interrupted && !p.live {
		p.add(interruptedRepair, Error, p.Dir, "logtool stopped half way through a change").fix(p.recoverCommand())
	}
	if p.File != "" {
		return nil
	}
	owners, err := checkOwners(p.Dir, own)
	p.findings = append(p.findings, owners...)
	return err
}

func (p *part) checkSnapshots() error {
	for _, offset := range p.listing.Snapshots {
		path := layout.Path(p.Dir, offset, layout.Snapshot)
		data, err := source.ReadFile(vfs.Host, path)
		if source.Missing(err) && p.live {
			continue
		} else if err != nil {
			return err
		}
		var f *finding
		if _, err := checkpoint.ParseSnapshot(data); err != nil {
			f = p.add(snapshotWrong, Warning, path, "%v", err)
		} else if offset > p.end() && p.endKnown() && len(p.segments) > 0 {
			f = p.add(snapshotWrong, Warning, path, "it lies past the log end, %d", p.end())
		} else {
			continue
		}
		f.pastEnd = offset > p.end()
		if p.mends(f, "remove", "remove it", journal.Change{Path: path, Remove: true}); p.blocked {
			f.repair, f.Fix = nil, p.recoverCommand("--force")
		}
	}
	return nil
}
