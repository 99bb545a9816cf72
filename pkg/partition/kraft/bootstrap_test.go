package kraft

import (
	"bytes"
	"path/filepath"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/batch"
)

func TestBootstrapHasTheBatchesThatKafkaWrites(t *testing.T) {
	dir := filepath.Join(fixture.Root(), "clean/__cluster_metadata-0")
	features := read(t, dir).Features
	// Kafka's own has the quorum's records beside its header.
	kafkas := fixture.Split(t, fixture.Read(t, filepath.Join(dir, "00000000000000000000-0000000000.checkpoint")))
	for i := 1; i < 3; i++ {
		data, err := EncodeBootstrap(features, kafkas[i].MaxTimestamp)
		fixture.Must(t, err)
		path := filepath.Join(t.TempDir(), "bootstrap.checkpoint")
		fixture.Write(t, path, data)
		if fault, err := CheckSnapshot(t.Context(), vfs.Host, path, nil); fault != nil || err != nil {
			t.Fatal(fault, err)
		}
		ours := fixture.Split(t, data)
		if batch.Assign(kafkas[i].Data, ours[i-1].LastOffset+1, 0); !bytes.Equal(ours[i].Data, kafkas[i].Data) {
			t.Errorf("batch %d\n got %x\nwant %x", i, ours[i].Data, kafkas[i].Data)
		}
		if new(batch.Decoder).Marker(ours[0].Data).String() != "SNAPSHOT_HEADER" {
			t.Error("it does not start with a header")
		}
	}
	if _, err := EncodeBootstrap(map[string]int16{"group.version": 1}, 0); err == nil {
		t.Error("it does without metadata.version")
	}
}
