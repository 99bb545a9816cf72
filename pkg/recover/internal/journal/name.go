package journal

import (
	"path/filepath"

	"logtool/pkg/internal/layout"
)

// name is a file of the partition, of its log directory, or of its state directory.
type name struct {
	Name   string `json:"name"`
	Shared bool   `json:"shared,omitempty"`
	State  bool   `json:"state,omitempty"`
}

func (r *run) nameOf(path string) name {
	dir := filepath.Dir(path)
	state := dir == layout.StatePath(r.place.Dir, "")
	return name{Name: filepath.Base(path), Shared: dir != r.place.Dir && !state, State: state}
}

func (n name) path(place layout.Partition) string {
	switch {
	case n.Shared:
		return filepath.Join(place.LogDir, n.Name)
	case n.State:
		return layout.StatePath(place.Dir, n.Name)
	}
	return filepath.Join(place.Dir, n.Name)
}
