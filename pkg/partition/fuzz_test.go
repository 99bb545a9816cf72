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

// Bytes are proven to be unsynced only by a whole record of this segment, with a position at or before them.
func FuzzSynced(f *testing.F) {
	f.Add(proof{Version: proofVersion, Base: 7, Position: 100, Snapshot: -1}.encode(), int64(100), true)
	f.Fuzz(func(t *testing.T, data []byte, position int64, seal bool) {
		if n := len(data) - crc32.Size; seal && n > 0 {
			data = binary.BigEndian.AppendUint32(bytes.Clone(data[:n]), crc32.ChecksumIEEE(data[:n]))
		}
		dir := fuzzing.Dir(t, fuzzing.Files{layout.StateDir + "/" + layout.SyncedFile: data})
		got, err := unsyncedFrom(&layout.Listing{Source: vfs.Host, Dir: dir, Segments: []int64{7}}, position)
		fixture.Must(t, err)
		want := false
		if len(data) >= 18 {
			synced := int64(binary.BigEndian.Uint64(data[10:]))
			want = synced <= position && bytes.Equal(data, proof{Version: proofVersion, Base: 7, Position: synced, Snapshot: -1}.encode())
		}
		if got != want {
			t.Fatalf("got %v", got)
		}
	})
}
