package recover

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/journal"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/segfile"
	"logtool/pkg/internal/vfs"
)

// loadedSuffixes are those whose names a broker parses as offsets.
var loadedSuffixes = append([]string{layout.Log, layout.Snapshot}, layout.Indexes...)

// checkFiles looks for what does not belong in the directory.
func (p *part) checkFiles() error {
	var own []vfs.Entry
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
	if interrupted, err := journal.Interrupted(p.Dir); err != nil {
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
		data, err := vfs.ReadFile(path)
		if vfs.Missing(err) && p.live {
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

// checkOwners compares the owners of a directory's entries with each other's
// and with the directory's, which is taken for the broker's user.
func checkOwners(dir string, entries []vfs.Entry) (found []*finding, err error) {
	home, err := vfs.At(dir).Stat(dir)
	if err != nil {
		return nil, err
	}
	infos, votes := map[string]vfs.Info{}, map[int]int{home.UID: 1}
	usual := home
	for _, e := range entries {
		info, err := vfs.At(dir).Stat(filepath.Join(dir, e.Name))
		if vfs.Missing(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		// Root often owns a mount point and none of what is in it.
		if infos[e.Name], votes[info.UID] = info, votes[info.UID]+1; home.UID == 0 && votes[info.UID] > votes[usual.UID] {
			usual = info
		}
	}
	for _, e := range entries {
		info, ok := infos[e.Name]
		path, need := filepath.Join(dir, e.Name), fs.FileMode(0o6)
		if strings.Contains(e.Name, layout.KRaftSnapshot) || e.Name == layout.MetaProperties {
			need = 0o4
		}
		usable := home.UID == 0 || permitted(home, info)&need == need
		switch {
		case !ok:
		case info.UID != usual.UID:
			f := newFinding(ownership, Warning, path, fmt.Sprintf("user %d owns it, and user %d the rest", info.UID, usual.UID)).
				fix(fmt.Sprintf("chown %d:%d %s", usual.UID, usual.GID, quotePath(path)))
			if found = append(found, f); info.Mode.IsDir() {
				f.Fix = strings.Replace(f.Fix, "chown", "chown -R", 1)
			}
			if !usable {
				f.Severity, f.Message = Error, f.Message+", who cannot read and write it"
			}
		case !usable:
			found = append(found, newFinding(ownership, Error, path, fmt.Sprintf("its mode, %04o, does not let its owner read and write it", info.Mode.Perm())).
				fix("chmod u+rw "+quotePath(path)))
		}
	}
	return found, nil
}

// permitted gives the three mode bits of a file that apply to a directory's owner.
func permitted(home, file vfs.Info) fs.FileMode {
	switch {
	case file.UID == home.UID:
		return file.Mode >> 6 & 7
	case file.GID == home.GID:
		return file.Mode >> 3 & 7
	}
	return file.Mode & 7
}
