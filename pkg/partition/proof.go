package partition

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// A power cut can leave a hole in bytes that were never synced, with intact
// batches after it. Cutting those is right, but only with proof that they were
// never synced. So an open writer keeps this record in layout.SyncedFile,
// rewritten in place after each sync; it is far smaller than a sector.
type proof struct {
	Version  uint16
	Base     int64 // of the active segment
	Position int64 // up to which that is synced
	// Snapshot is the newest producer snapshot, or −1. A broker that has had the
	// log since leaves a newer one if it stopped, and padded indexes if it died.
	Snapshot int64
	CRC      uint32
}

const proofVersion = 1

func (r proof) encode() []byte {
	data, _ := binary.Append(nil, binary.BigEndian, r) // of fixed size
	body := data[:len(data)-crc32.Size]
	return binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body))
}

func newestSnapshot(l *layout.Listing) int64 {
	if n := len(l.Snapshots); n > 0 {
		return l.Snapshots[n-1]
	}
	return -1
}

// unsyncedFrom gives the position from which the last segment's bytes are proven to
// be a writer's of this package that were never synced, if there is such proof.
func unsyncedFrom(l *layout.Listing) (position int64, proven bool, err error) {
	data, err := source.ReadFile(vfs.Host, layout.StatePath(l.Dir, layout.SyncedFile))
	if source.Missing(err) {
		return 0, false, nil
	} else if err != nil {
		return 0, false, err
	}
	var r proof
	base := l.Segments[len(l.Segments)-1]
	if _, err := binary.Decode(data, binary.BigEndian, &r); err != nil || string(r.encode()) != string(data) ||
		r.Version != proofVersion || r.Base != base || r.Snapshot != newestSnapshot(l) {
		return 0, false, nil //nolint:nilerr // an unreadable record proves nothing
	}
	table, closer, err := evidence.OpenTable(vfs.Host, layout.Path(l.Dir, base, layout.Index), index.OffsetEntrySize)
	if closer != nil {
		err = errors.Join(err, closer.Close())
	}
	return r.Position, err == nil && !table.Padded, err
}

// onlyDoubted reports whether a log's synced bytes are whole batches that are sound by
// themselves, and the hole that follows them has at most put some in doubt.
func onlyDoubted(ref segfile.Ref, synced int64) (bool, error) {
	f, err := segfile.Open(context.Background(), ref)
	if err != nil {
		return false, err
	}
	defer f.Close()
	s := f.Scan(scan.Options{})
	defer s.Close()
	for s.Next() && s.Item().Position < synced {
		if kind := s.Item().Kind; kind != scan.Intact && kind != scan.Doubtful {
			return false, nil
		}
	}
	if s.Err() != nil || f.Size <= synced {
		return false, s.Err()
	}
	part, err := segfile.Open(context.Background(), ref)
	if err != nil {
		return false, err
	}
	defer part.Close()
	part.Size = synced
	ends, err := part.Ends()
	return err == nil && ends.Damage == nil && ends.Position == synced, err
}

// startProof syncs what is there and records that.
func (p *Partition) startProof(l *layout.Listing) error {
	if err := p.segments.Load().active.Flush(); err != nil {
		return err
	}
	state, err := layout.MakeStateDir(l.Dir)
	if err != nil {
		return err
	}
	attr, err := l.Neighbours()
	if err != nil {
		return err
	}
	if err := vfs.Remove(p.statePath(layout.SyncedFile)); err != nil {
		return err
	}
	if p.proof, err = vfs.Create(p.statePath(layout.SyncedFile), attr); err != nil {
		return err
	}
	p.snapshot = newestSnapshot(l)
	p.durable.set(p.HighWaterMark())
	return errors.Join(p.recordSynced(), vfs.SyncDir(state))
}

// recordSynced notes that all of the active segment is synced.
func (p *Partition) recordSynced() error {
	active := p.segments.Load().active
	now := proof{Version: proofVersion, Base: active.BaseOffset(), Position: active.SizeBytes(), Snapshot: p.snapshot}
	if now == p.proven {
		return nil
	}
	p.proven = now
	if _, err := p.proof.WriteAt(now.encode(), 0); err != nil {
		return err
	}
	return p.proof.Sync()
}

// endProof removes the record, once everything is synced.
func (p *Partition) endProof() error {
	err := p.proof.Close() // Windows removes no file that is open
	p.proof = nil
	return errors.Join(err, vfs.Remove(p.statePath(layout.SyncedFile)), vfs.SyncDir(p.statePath("")))
}
