package clustertest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/batch"
)

// trial is a history of leaders, and three replicas that each suffer in their own way.
type trial struct {
	*world
	*rand.Rand
	truth    []batch.Batch
	replicas [3]replica
	has      [3][]bool       // whether each batch of the truth is still intact there
	stays    map[[2]int]bool // by replica and batch
}

func newTrial(t *testing.T, seed uint64) *trial {
	x := &trial{Rand: rand.New(rand.NewPCG(seed, 0)), stays: map[[2]int]bool{}}
	var handovers []int
	for epoch, leaders := int32(0), 1+x.IntN(4); leaders > 0; epoch, leaders = epoch+2, leaders-1 {
		x.truth = grown(x.truth, epoch, 1+x.IntN(12))
		for range x.IntN(3) {
			producer, at := int64(len(x.truth)), end(x.truth)
			data, marker := fixture.Transactional(producer, at, 4), fixture.Marker(producer, at+4, batch.ControlType(x.IntN(2)))
			data.LeaderEpoch, marker.LeaderEpoch = epoch, epoch
			x.truth = append(x.truth, data, marker)
		}
		handovers = append(handovers, len(x.truth))
	}
	leader := x.IntN(3)
	for i := range x.replicas {
		n, tail := len(x.truth), 0
		if i != leader && x.IntN(2) == 0 {
			n = 1 + x.IntN(n)
		} else if i != leader && len(handovers) > 1 && x.IntN(2) == 0 {
			n, tail = handovers[x.IntN(len(handovers)-1)], 1+x.IntN(20)
		}
		log := grown(x.truth[:n], x.truth[n-1].LeaderEpoch+int32(x.IntN(2)), tail) // it led on, or in an epoch that nobody followed
		x.replicas[i] = replica{log: log, perSegment: 3 + x.IntN(12), highWater: end(x.truth[:x.IntN(n+1)]), clean: x.IntN(2) == 0}
		x.has[i] = append(slices.Repeat([]bool{true}, n), make([]bool, len(x.truth)-n)...)
	}
	x.world = newWorld(t, x.replicas[:]...)
	for range x.IntN(7) {
		x.fault(x.IntN(3), x.IntN(len(x.truth)))
	}
	for i, r := range x.replicas { // a deposed leader's tail suffers too
		if n := len(r.log) - 1 - x.IntN(min(len(r.log), 9)); x.IntN(2) == 0 && (n >= len(x.truth) || r.log[n].LeaderEpoch != x.truth[n].LeaderEpoch) {
			x.Log("its own tail", i+1, r.log[n].BaseOffset)
			x.harm(i+1, r.log[n], [](func([]byte, int, int) []byte){flipped, func(file []byte, at, _ int) []byte { return file[:at] }}[x.IntN(2)])
		}
	}
	return x
}

// takes notes that a replica loses some batches, unless it has the last copy of one.
func (x *trial) takes(i, from, to int) bool {
	to = min(to, len(x.truth))
	for n := from; n < to; n++ {
		if !x.has[(i+1)%3][n] && !x.has[(i+2)%3][n] || x.stays[[2]int{i, n}] {
			return false
		}
	}
	clear(x.has[i][from:to])
	return true
}

func (x *trial) remove(node int, doomed func(name string) bool) {
	entries, _ := vfs.Host.ReadDir(in(node, "")) // it may be gone
	for _, e := range entries {
		if doomed(e.Name) && !e.Type.IsDir() {
			fixture.Must(x, vfs.Remove(in(node, e.Name)))
		}
	}
}

func (x *trial) fault(i, n int) {
	node, b, per := i+1, x.truth[n], x.replicas[i].perSegment
	if !x.has[i][n] {
		return
	}
	first := n / per * per
	base := layout.Name(x.truth[first].BaseOffset, "")
	switch kind := x.IntN(10); {
	case kind == 0 && x.takes(i, n, n+1):
		x.Log("flip", node, b.BaseOffset)
		x.harm(node, b, flipped)
	case kind == 1 && n+1 < len(x.truth) && x.has[i][n+1] && x.takes(i, n, n+1):
		x.stays[[2]int{i, n + 1}] = true // which shows that the offset is wrong
		x.Log("offset", node, b.BaseOffset)
		x.harm(node, b, func(file []byte, at, _ int) []byte { file[at+5] ^= 8; return file })
	case kind <= 3 && x.takes(i, n, n+3):
		x.Log("zeros", node, b.BaseOffset)
		for _, b := range x.truth[n:min(n+3, len(x.truth))] {
			x.harm(node, b, func(file []byte, at, size int) []byte { clear(file[at : at+size]); return file })
		}
	case kind <= 5 && x.takes(i, n, len(x.truth)):
		x.Log("power cut", node, b.BaseOffset)
		x.harm(node, b, func(file []byte, at, size int) []byte {
			return append(file[:at+x.IntN(2)*x.IntN(size-8)], make([]byte, x.IntN(2)*5000)...)
		})
		x.remove(node, func(name string) bool {
			return name[0] == '0' && name[:20] > base && !strings.HasSuffix(name, layout.Snapshot)
		})
	case kind == 6 && x.takes(i, first, first+per) && (first+per <= len(x.replicas[i].log) || first > 0):
		x.Log("segment lost", node, base)
		x.remove(node, func(name string) bool { return name == base+layout.Log || first > 0 && strings.HasPrefix(name, base) })
	case kind == 7 && x.takes(i, 0, len(x.truth)):
		x.Log("partition lost", node)
		x.remove(node, func(string) bool { return true })
		_ = vfs.RemoveDir(in(node, layout.StateDir)) // there may be none
		fixture.Must(x, vfs.Remove(filepath.Clean(in(node, ""))))
	case kind == 8:
		x.Log("epochs zeroed", node)
		x.write(in(node, checkpoint.EpochFile), make([]byte, 12))
	case kind == 9 && n > 0 && n+1 < len(x.truth) && x.truth[n-1].LeaderEpoch == x.truth[n+1].LeaderEpoch && x.has[i][n-1] && x.has[i][n+1] && x.takes(i, n, n+1):
		x.Log("epoch", node, b.BaseOffset)
		x.harm(node, b, func(file []byte, at, _ int) []byte { file[at+14] ^= 1; return file })
	}
}

// Whatever each replica has lost, one run gives all three the log that was written,
// as long as each batch is left somewhere.
func TestReplicasUnderRandomFaults(t *testing.T) {
	seeds := uint64(150)
	if os.Getenv("LOGTOOL_LONG") != "" {
		seeds = 3000
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			x := newTrial(t, seed)
			before, truth := x.files(), string(fixture.Encode(t, x.truth...))
			_, verdict := try("verify " + all)
			for i, r := range x.replicas {
				if stored := string(x.stored(i + 1)); stored != truth && (!r.clean || !strings.HasPrefix(truth, stored)) && strings.HasPrefix(verdict, "OK: nothing") {
					t.Fatalf("verify misses what is wrong with node %d:\n%s", i+1, verdict)
				}
			}
			try("recover --dry-run " + all)
			fixture.SameTree(t, x.files(), before)
			t.Log(x.run(0, "recover --all "+all))
			x.hold(x.truth, 1, 2, 3)
			x.run(0, "verify --deep --strict "+all, "are level")
			x.run(0, "recover "+all, "nothing to do")
			for _, node := range x.Perm(3) {
				try(fmt.Sprintf("undo n%d", node+1))
			}
			fixture.SameTree(t, x.files(), before)
		})
	}
}
