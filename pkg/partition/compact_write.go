package partition

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
)

// writeCleaned writes what stays of a group to synced .cleaned files, and returns
// the offset after its last batch.
func (s *pass) writeCleaned(ctx context.Context, g group) (end int64, err error) {
	base := s.refs[g.first].Base
	path := func(suffix string) string { return layout.Path(s.p.place.Dir, base, suffix+layout.Cleaned) }
	last, err := vfs.Host.Stat(s.refs[g.end-1].Path) // whose age the result keeps
	if err != nil {
		return 0, err
	}
	if err := s.p.discardCleaned(); err != nil { // a broker's, or they would void the swap
		return 0, err
	}
	log, err := vfs.Create(path(layout.Log), last.Attr)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	out := &cleanedLog{out: bufio.NewWriterSize(io.NewOffsetWriter(log, 0), readBytes), indexes: derive.NewIndexes(base), interval: s.p.config.IndexIntervalBytes, end: base}
	var aborts []byte
	for i := g.first; i < g.end; i++ {
		result, err := s.cleaner.Clean(ctx, i, out)
		if err != nil {
			return 0, err
		}
		aborts = append(aborts, result.Aborts.Data...)
	}
	if err := errors.Join(out.out.Flush(), vfs.Host.SetAttr(path(layout.Log), last.Attr), log.Sync()); err != nil {
		return 0, err
	}
	out.indexes.Seal()
	for i, data := range [][]byte{aborts, out.indexes.Times.Data, out.indexes.Offsets.Data} {
		if suffix := layout.Indexes[i]; len(data) > 0 || suffix != layout.TxnIndex {
			if err := vfs.WriteFile(path(suffix), bytes.NewReader(data), last.Attr); err != nil {
				return 0, err
			}
		}
	}
	return out.end, vfs.SyncDir(s.p.place.Dir)
}

// cleanedLog takes one batch in each Write, and indexes it.
type cleanedLog struct {
	out       *bufio.Writer
	indexes   derive.Indexes
	interval  int64
	size, end int64
}

func (c *cleanedLog) Write(data []byte) (int, error) {
	var h batch.Header
	if err := h.Parse(data); err != nil {
		return 0, err
	}
	c.indexes.Add(&h, c.size, c.interval)
	c.size, c.end = c.size+h.Size, h.LastOffset+1
	return c.out.Write(data)
}
