package recover

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// checkOwners compares the owners of a directory's entries with each other's
// and with the directory's, which is taken for the broker's user.
func checkOwners(dir string, entries []source.Entry) (found []*finding, err error) {
	home, err := vfs.Host.Stat(dir)
	if err != nil {
		return nil, err
	}
	infos, votes := map[string]source.Info{}, map[int]int{home.UID: 1}
	usual := home
	for _, e := range entries {
		info, err := vfs.Host.Stat(filepath.Join(dir, e.Name))
		if source.Missing(err) {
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
func permitted(home, file source.Info) fs.FileMode {
	switch {
	case file.UID == home.UID:
		return file.Mode >> 6 & 7
	case file.GID == home.GID:
		return file.Mode >> 3 & 7
	}
	return file.Mode & 7
}
