package partition

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/fixture/fuzzing"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
)

//fuzz:cover logtool/pkg/partition

// Bytes are proven to be unsynced only by a whole record of this segment.
func FuzzSynced(f *testing.F) {
	f.Add(proof{Version: proofVersion, Base: 7, Position: 100, Snapshot: -1}.encode(), true)
	f.Fuzz(func(t *testing.T, data []byte, seal bool) {
		if n := len(data) - crc32.Size; seal && n > 0 {
			data = binary.BigEndian.AppendUint32(bytes.Clone(data[:n]), crc32.ChecksumIEEE(data[:n]))
		}
		dir := fuzzing.Dir(t, fuzzing.Files{layout.StateDir + "/" + layout.SyncedFile: data})
		position, got, err := unsyncedFrom(&layout.Listing{Source: vfs.Host, Dir: dir, Segments: []int64{7}})
		fixture.Must(t, err)
		var synced int64
		if len(data) >= 18 {
			synced = int64(binary.BigEndian.Uint64(data[10:]))
		}
		if got != bytes.Equal(data, proof{Version: proofVersion, Base: 7, Position: synced, Snapshot: -1}.encode()) || got && position != synced {
			t.Fatalf("got %d, %v", position, got)
		}
	})
}
