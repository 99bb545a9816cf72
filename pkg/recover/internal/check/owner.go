package check

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/say"
)

// checkOwners compares the owners of a directory's entries with each other's
// and with the directory's, which is taken for the broker's user.
func checkOwners(t source.Tree, dir string, entries []source.Entry) (found []*Finding, err error) {
	home, err := t.Stat(dir)
	if err != nil {
		return nil, err
	}
	infos, votes := map[string]source.Info{}, map[int]int{home.UID: 1}
	usual := home
	for _, e := range entries {
		info, err := t.Stat(filepath.Join(dir, e.Name))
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
		if ok && (info.UID != usual.UID || !usable) {
			found = append(found, &Finding{Code: Ownership, Severity: map[bool]Severity{true: Warning, false: Error}[usable], Path: path, Fact: unlike{info.Attr, usual.Attr}})
		}
	}
	return found, nil
}

// unlike is a file whose owner or mode is not as the rest's.
type unlike struct{ own, usual source.Attr }

func (u unlike) words(_ *Diagnosis, f *Finding) Words {
	if u.own.UID == u.usual.UID {
		return Words{Message: fmt.Sprintf("its mode, %04o, does not let its owner read and write it", u.own.Mode.Perm()), Fix: say.OnHost("chmod u+rw", f.Path)}
	}
	message, chown := fmt.Sprintf("user %d owns it, and user %d the rest", u.own.UID, u.usual.UID), "chown"
	if u.own.Mode.IsDir() {
		chown += " -R"
	}
	if f.Severity == Error {
		message += ", who cannot read and write it"
	}
	return Words{Message: message, Fix: say.OnHost(fmt.Sprintf("%s %d:%d", chown, u.usual.UID, u.usual.GID), f.Path)}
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
