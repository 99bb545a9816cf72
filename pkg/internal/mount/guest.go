package mount

import "logtool/pkg/internal/source"

// Guest is Tree for work that reads much and once. Of the files on this machine it
// leaves in the page cache what was there, and nothing else, so that a pass over old
// logs does not push out what a broker is serving.
var Guest source.Tree = guest{}

type guest struct{ router }

func (g guest) Open(path string) (source.File, int64, error) {
	f, size, err := g.router.Open(path)
	if err != nil {
		return nil, 0, err
	}
	return visit(f, size), size, nil
}
