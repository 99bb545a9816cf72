package partition

import (
	"context"
	"errors"
	"path/filepath"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/segment/evidence"
)

// LogDirSummary describes what a log directory holds beside its partitions. An id
// that is not known is "" or nil.
type LogDirSummary struct {
	Path        string     `json:"path"`
	ClusterID   string     `json:"cluster_id"`
	NodeID      *int32     `json:"node_id"`
	DirectoryID string     `json:"directory_id"`
	Voters      []Voter    `json:"voters"` // as far as a metadata log in it tells
	SetAside    []SetAside `json:"set_aside"`
	// ReadOffset is the last offset that Graylog has processed, if this is its journal.
	ReadOffset *int64 `json:"read_offset,omitempty"`
}

// Voter is a controller. Under a static quorum it has no directory id.
type Voter struct {
	NodeID      int32  `json:"node_id"`
	DirectoryID string `json:"directory_id"`
}

// SetAside is a directory that a broker loads and does not serve.
type SetAside struct {
	Path      string `json:"path"`
	Kind      string `json:"kind"` // "stray", "delete" or "future"
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Bytes     int64  `json:"bytes"` // of its logs
}

// SummarizeLogDir describes a log directory, or another directory of partitions.
// If a part cannot be read, it returns the rest with the error.
func SummarizeLogDir(ctx context.Context, path string) (*LogDirSummary, error) {
	s := &LogDirSummary{Path: source.Spell(filepath.Clean(path)), Voters: []Voter{}, SetAside: []SetAside{}}
	target, err := layout.Resolve(mount.Tree, path)
	if err != nil {
		return s, err
	}
	path = target.Path
	meta, err := evidence.Meta(mount.Tree, path)
	read, readErr := evidence.ReadOffset(mount.Tree, path)
	if err = errors.Join(err, readErr); readErr == nil && read.Sound() && read.Claims >= 0 {
		s.ReadOffset = &read.Claims
	}
	if s.ClusterID, s.DirectoryID = meta.Claims.ClusterID, meta.Claims.DirectoryID; meta.Claims.NodeID != "" {
		s.NodeID = new(meta.Claims.Node())
	}
	for _, a := range target.Aside {
		size, sizeErr := a.Bytes(mount.Tree)
		s.SetAside, err = append(s.SetAside, SetAside{source.Spell(a.Dir), string(a.Kind), a.Topic, a.Number, size}), errors.Join(err, sizeErr)
	}
	return s, errors.Join(err, s.addVoters(ctx, filepath.Join(path, layout.MetadataLog)))
}

func (s *LogDirSummary) addVoters(ctx context.Context, dir string) error {
	quorum, err := evidence.Quorum(mount.Tree, dir)
	for _, v := range quorum.Claims.Voters {
		s.Voters = append(s.Voters, Voter{NodeID: v.ID})
	}
	if err != nil || len(s.Voters) > 0 {
		return err
	}
	image, err := kraft.ReadImage(ctx, mount.Tree, dir)
	if image != nil {
		for _, v := range image.Voters {
			s.Voters = append(s.Voters, Voter{v.Node, v.Directory})
		}
	}
	if source.Missing(err) {
		return nil
	}
	return err
}
