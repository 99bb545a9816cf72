package layout

import (
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/tiered"
	"logtool/pkg/internal/vfs"
)

func TestAPartitionsShardNeverChanges(t *testing.T) {
	const id = "AAAAAAAAAAAAAAAAAAAAAg"
	uploads, want := &tiered.Folder{Tree: vfs.Host}, checkpoint.Partition{Topic: "orders", Number: 3}
	for _, p := range []Partition{
		{Partition: want},
		{Source: vfs.Host, Dir: "orders-3.0123456789abcdef0123456789abcdef-stray"},
		{Source: uploads, Dir: "tier/orders-3-" + id},
		{Source: uploads, Dir: "tier/orders-" + id + "/3"},
	} {
		for i := range 1000 {
			if has := (Shard{i, 1000}).Has(p); p.Identity() != want || has != (i == 665) {
				t.Fatalf("%s is %v, and shard %d has it: %v", p.Dir, p.Identity(), i, has)
			}
		}
	}
}
