package clustertest

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/schema"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/recover"
	"logtool/pkg/segment/batch"
)

var (
	common  = grown(nil, 1, 10)   // offsets 0 to 99
	latest  = grown(common, 2, 5) // and a later leader's, to 149
	deposed = grown(common, 1, 3) // or the first leader's own, to 129
)

func killed(log []batch.Batch, highWater int64) replica {
	return replica{log: log, perSegment: 4, highWater: highWater}
}

func stopped(log []batch.Batch) replica {
	return replica{log: log, perSegment: 6, highWater: min(end(log), 100), clean: true}
}

func TestVerifyDrawsWhatAStartWouldLose(t *testing.T) {
	w := newWorld(t, killed(latest[:6], 60), killed(latest, 140), killed(deposed, 100))
	w.harm(2, latest[2], flipped)
	const drawing = `
orders-0: a start could lose 90 offsets
  node 1 [================........................] to 60, epoch 1
  node 2 [=====XXX================================] to 150, epoch 2, most complete
  node 3 [==========================~~~~~~~~~.....] to 130, epoch 1
          0                                    150  . short  ~ an older leader's  X missing
`
	output := w.run(1, "verify "+all, "AT RISK: a start now could lose 90 offsets in 1 partition", drawing, "those below 140 were acknowledged")
	if strings.Contains(output, "--salvage") || strings.Count(output, "fix:    logtool recover n1 n2 n3\n") != 3 {
		t.Errorf("the advice is not to level them:\n%s", output)
	}
	set := w.finds("damaged-range n2, replica-short n1, replica-short n3, unacknowledged-tail? n3").Replicas[0]
	if set.AtRisk != 90 || set.Acknowledged != 140 || *set.Copies[2].PartsAt != 100 || set.Copies[1].Holes[0].First != 20 {
		t.Errorf("%+v", set)
	}
	w.run(0, "stat "+all, "node 1 [================........................] to 60", "n3/orders-0")
	w.run(1, "recover --dry-run "+all, "PLAN", "are level")
	w.run(0, "recover n1/orders-0 n2/orders-0 n3/orders-0", "drop offsets 100 to 129", "start all the nodes")
	w.hold(latest, 1, 2, 3)
	w.run(0, "undo n3/orders-0")
	w.hold(deposed, 3)
	w.hold(latest, 1, 2)
}

func TestOnlyAReplicaThatMayLeadIsARisk(t *testing.T) {
	w := newWorld(t, killed(latest[:6], 60), killed(latest, 150), killed(latest, 150))
	w.metadata(1, []int32{1, 2, 3})
	w.finds("replica-short n1")
	w.metadata(2, []int32{1, 2, 3}, &schema.PartitionChangeRecord{TopicID: topicID, ISR: []int32{2, 3}, Leader: -2, LeaderRecoveryState: -1})
	w.finds("") // the longer copy of the metadata counts
	w.run(0, "verify "+all, "to 60, epoch 1, not in sync")

	w = newWorld(t, stopped(latest[:12]), stopped(latest), stopped(latest))
	w.run(0, "verify "+all, "not acknowledged with acks=all")
}

// The last leader has lost all that it wrote, and its checkpoint alone tells where it began.
func TestALostEpochStillEndsTheOneBefore(t *testing.T) {
	leader := killed(common[:8], 80)
	leader.elected = []checkpoint.Epoch{{Epoch: 2, StartOffset: 100}}
	w := newWorld(t, leader, killed(deposed, 100), killed(common[:9], 90))
	w.run(0, "recover "+all)
	w.hold(common, 1, 2, 3)
}

// A short replica was elected after the power came back, and wrote nothing.
func TestAnIdleLeaderDoesNotDisownAcknowledgedRecords(t *testing.T) {
	leader := killed(common, 100)
	leader.elected = []checkpoint.Epoch{{Epoch: 2, StartOffset: 100}}
	w := newWorld(t, leader, killed(deposed, 120), killed(common, 100))
	w.run(0, "recover "+all)
	w.hold(deposed, 1, 2, 3)
}

func TestAForkIsLeftForADecision(t *testing.T) {
	rewritten := slices.Clone(latest)
	rewritten[10] = grown(common, 7, 1)[10]
	rewritten[10].LeaderEpoch = 2
	for name, other := range map[string]replica{"both sides acknowledged": killed(deposed, 120), "in one epoch": killed(rewritten, 150)} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, killed(latest, 150), other, killed(common[:5], 50))
			w.harm(1, latest[7], flipped)
			w.run(1, "recover "+all, "forked at offset 100", "--to 100", "logtool diff n1/orders-0 n2/orders-0 n3/orders-0")
			w.hold(latest, 1)
			w.hold(other.log, 2)
			w.hold(common, 3)
			w.finds("replicas-forked n1")
			w.run(1, "diff n1/orders-0 n2/orders-0 n3/orders-0", "part at offset 100", "it has other records at offsets 100")
			w.run(0, "truncate n2/orders-0 --to 100")
			w.run(0, "recover "+all)
			w.hold(latest, 1, 2, 3)
		})
	}
}

func TestAWrongOffsetIsNotSpread(t *testing.T) {
	w := newWorld(t, killed(common, 50), replica{log: common, perSegment: 20, highWater: 50}, killed(common[:5], 50))
	for _, b := range common[6:] { // the same flip in each, so that nothing in this log refutes them
		w.harm(2, b, func(file []byte, at, _ int) []byte { file[at+5] ^= 8; return file })
	}
	fixture.Must(t, vfs.Remove(in(2, layout.Name(0, layout.Index))))
	fixture.Must(t, vfs.Remove(in(2, layout.Name(0, layout.TimeIndex))))
	w.run(1, "recover "+all, "forked at offset 60")
	w.hold(common, 1)
	w.hold(common[:6], 3)
}

func TestAGapIsFilled(t *testing.T) {
	w := newWorld(t, stopped(latest), stopped(latest), stopped(latest))
	w.harm(2, latest[2], flipped)
	w.run(0, "recover n2 --salvage")
	w.finds("replica-holed n2")
	w.run(0, "recover "+all)
	w.hold(latest, 1, 2, 3)
}

func TestWhatNoReplicaHasNeedsAFlag(t *testing.T) {
	w := newWorld(t, killed(latest, 150), killed(latest, 150), killed(latest[:3], 30))
	w.harm(1, latest[5], flipped)
	w.harm(2, latest[5], flipped)
	w.run(1, "verify "+all, "no replica has offset 50", "--heal")
	w.run(1, "recover "+all, "none of them has offset 50")
	w.hold(latest[:5], 3)
	try("recover --salvage " + all)
	w.run(0, "recover "+all)
	w.hold(slices.Delete(slices.Clone(latest), 5, 6), 1, 2, 3)
}

func TestASalvageGivesUpOnlyWhatNoReplicaHas(t *testing.T) {
	log := append(slices.Clone(common), fixture.Transactional(7, 100, 4), fixture.Marker(7, 104, batch.Abort))
	log[10].LeaderEpoch, log[11].LeaderEpoch = 1, 1
	log = grown(log, 1, 4)
	whole := replica{log: log, perSegment: 20, highWater: end(log)}
	w := newWorld(t, whole, whole, whole)
	for node, harmed := range map[int][]int{1: {11, 12, 13}, 2: {12}, 3: {12, 13}} {
		for _, n := range harmed {
			w.harm(node, log[n], func(file []byte, at, size int) []byte { clear(file[at : at+size]); return file })
		}
	}
	if output := w.run(0, "recover --salvage "+all); strings.Count(output, "offsets 105-114") != 3 {
		t.Errorf("the loss is not that of the one batch:\n%s", output)
	}
	w.hold(slices.Delete(log, 12, 13), 1, 2, 3)
}

func TestAnotherTopicsDataIsNoSource(t *testing.T) {
	w := newWorld(t, killed(common, 100), killed(common, 100), killed(latest, 150))
	w.write(in(3, checkpoint.TopicIDFile), checkpoint.FormatTopicID(schema.UUID{7}.String()))
	w.finds("replicas-forked n1")
	w.run(1, "recover "+all, "topic ids differ")
	w.hold(common, 1, 2)
	w.metadata(3, []int32{1, 2, 3})
	w.finds("topic-id-wrong n3")
}

func TestBadInputChangesNothing(t *testing.T) {
	for name, c := range map[string]struct{ from, to, want string }{
		"two clusters":     {"=one", "=two", "n3/meta.properties: has cluster id two, but n1 has one"},
		"one directory id": {schema.UUID{9, 3}.String(), schema.UUID{9, 1}.String(), "as n1 has"},
		"a running node":   {"", "", "n3: the lock is held"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, killed(common, 100), killed(latest, 150), killed(latest, 150))
			w.write(top(3, layout.MetaProperties), bytes.Replace(w.read(top(3, layout.MetaProperties)), []byte(c.from), []byte(c.to), 1))
			if c.from == "" {
				var lock layout.Lock
				fixture.Must(t, lock.LogDir(top(3, "")))
				w.finds("node-unseen? n1, replica-short n1")
			} else {
				w.run(2, "verify "+all, c.want)
			}
			before := w.files()
			w.run(2, "recover "+all, c.want)
			fixture.SameTree(t, w.files(), before)
		})
	}
}

// Node 3 may know of a later leader, which has the tail after all.
func TestNoTailIsCutWithoutEveryReplica(t *testing.T) {
	w := newWorld(t, killed(deposed, 100), killed(latest, 150), killed(latest, 150))
	w.metadata(1, []int32{1, 2, 3})
	w.harm(1, common[4], flipped)
	w.run(1, "recover n1 n2", "also lists node 3", "also compare the replica on node 3")
	w.hold(deposed, 1)
	w.hold(latest, 2)

	w = newWorld(t, killed(deposed, 100), killed(latest, 150), killed(latest, 150))
	w.disk.Hook = func(op memfs.Op) error {
		if op.Kind == memfs.Read && strings.HasPrefix(op.Path, in(3, "")) {
			return syscall.EIO
		}
		return nil
	}
	w.run(2, "recover "+all, "input/output error")
	w.hold(deposed, 1)
}

func TestTwoDirectoriesOfOneNodeAreOneNode(t *testing.T) {
	w := newWorld(t, killed(latest, 150), killed(latest, 150), killed(common, 100))
	w.write(top(3, layout.MetaProperties), bytes.Replace(w.read(top(3, layout.MetaProperties)), []byte("id=3"), []byte("id=2"), 1))
	w.finds("duplicate-partition n3")
	w.run(1, "recover "+all)
	w.hold(common, 3)
}

func TestAReadOnlyNodeIsASource(t *testing.T) {
	w := newWorld(t, killed(common, 100), killed(common[:4], 40), killed(latest, 150))
	w.harm(3, latest[1], flipped)
	w.disk.Hook = func(op memfs.Op) error {
		if op.Kind.Changes() && strings.HasPrefix(op.Path, top(3, "")) {
			return syscall.EROFS
		}
		return nil
	}
	w.run(1, "recover "+all, "n3: it can only be read", "On node 3", "run: logtool recover n1 n2 n3")
	w.hold(latest, 1, 2)
	w.run(2, "recover n3", "read-only")
	w.disk.Hook = nil
	w.run(0, "recover "+all)
	w.hold(latest, 3)
}

func TestSeveralReplicasCanBeNamed(t *testing.T) {
	w := newWorld(t, killed(common[:9], 90), killed(deposed, 100), killed(latest, 150))
	for node, harmed := range map[int][]int{1: {1, 5}, 2: {1}, 3: {5}} {
		for _, n := range harmed {
			w.harm(node, common[n], flipped)
		}
	}
	w.run(1, "recover n1 --dry-run --from-replica n3", "damaged in the same place")
	w.run(0, "recover n1 --from-replica n2 --from-replica n3")
	w.hold(latest, 1)
}

func TestQuickReadsOnlyTheEndsOfSoundReplicas(t *testing.T) {
	long := replica{log: grown(nil, 1, 1000), perSegment: 500, highWater: 10000, clean: true}
	w := newWorld(t, long, long, long)
	reads := func(line string) (n int) {
		w.disk.Hook = func(op memfs.Op) error {
			if op.Kind == memfs.Read && filepath.Ext(op.Path) == layout.Log {
				n++
			}
			return nil
		}
		w.run(0, line, "are level")
		return n
	}
	long.log, long.perSegment, long.highWater = long.log[:20], 10, 200
	large := reads("recover --quick -j 1 " + all)
	w = newWorld(t, long, long, long)
	if small := reads("recover --quick -j 1 " + all); large > small+6 {
		t.Errorf("it made %d reads of logs, and %d of logs a fiftieth as long", large, small)
	}
}

// Wherever a run is killed, every batch is still on some node, no deposed batch has
// spread, and the same command finishes.
func TestAKillAnywhereIsFinishedByTheSameCommand(t *testing.T) {
	w := newWorld(t, stopped(deposed), killed(latest, 150), killed(latest[:7], 70))
	w.harm(1, common[1], func(file []byte, at, size int) []byte { return slices.Delete(file, at+70, at+size) }) // what follows it moves
	w.harm(2, common[3], flipped)
	w.harm(3, common[3], flipped)
	var moments []*memfs.FS
	w.disk.Hook = func(op memfs.Op) error {
		if op.Kind == memfs.Rename || op.Kind == memfs.Remove || op.Kind == memfs.Truncate {
			moments = append(moments, w.disk.Clone())
		}
		return nil
	}
	w.run(0, "recover -j 1 "+all)
	w.hold(latest, 1, 2, 3)
	if len(moments) < 20 {
		t.Fatalf("there are only %d moments", len(moments))
	}
	for i, disk := range moments {
		w.mount(disk)
		stored := slices.Concat(w.stored(2), w.stored(3))
		if bytes.Contains(stored, fixture.Encode(t, deposed[10])) {
			t.Fatalf("moment %d: the deposed tail has spread", i)
		}
		for _, b := range latest {
			if !bytes.Contains(append(stored, w.stored(1)...), fixture.Encode(t, b)) {
				t.Fatalf("moment %d: offset %d is on no node", i, b.BaseOffset)
			}
		}
		w.run(0, "recover "+all)
		w.hold(latest, 1, 2, 3)
	}
}

func TestDiffOfThreeLogDirectories(t *testing.T) {
	w := newWorld(t, stopped(latest), killed(latest, 150), killed(common, 100))
	w.run(0, "diff "+all, "SAME", "3 [==========================..............] 0 up to 100", "it ends before offsets 100-149")
	w.harm(1, latest[2], flipped)
	w.run(1, "diff --json "+all, `"first_difference":20`, `"lacks":[{"from":20,"to":30,"where":"gap"}]`)
	w.run(2, "diff n1 n2 n3/orders-0", "not some of each")
}

func TestDamageInATailThatStaysIsNotFilledFromTheLog(t *testing.T) {
	w := newWorld(t, killed(deposed, 100), killed(latest[:11], 100), killed(latest[:11], 100))
	w.metadata(1, []int32{1, 2, 3})
	w.harm(1, deposed[10], flipped)
	before := w.stored(1)
	if w.run(1, "recover n1 n2"); !bytes.Equal(w.stored(1), before) {
		t.Error("it has mixed two leaders' records")
	}
}

func TestTheMetadataLogIsMendedButNotLengthened(t *testing.T) {
	w := newWorld(t, stopped(latest), stopped(latest), stopped(latest))
	w.metadata(1, nil)
	w.metadata(2, nil, &schema.RegisterBrokerRecord{BrokerID: 3})
	path := filepath.Join(top(1, layout.MetadataLog), layout.Name(0, layout.Log))
	sound := w.read(path)
	w.write(path, flipped(slices.Clone(sound), 0, 80))
	if w.run(0, "recover "+all, "from n2/__cluster_metadata-0"); !bytes.Equal(w.read(path), sound) {
		t.Error("it is not as it was")
	}
}

func TestWhatCannotBeSeenIsSaid(t *testing.T) {
	w := newWorld(t, stopped(latest), stopped(latest))
	w.metadata(1, nil)
	fixture.Must(t, vfs.MkdirAll(top(3, "")))
	w.write(top(3, layout.MetaProperties), checkpoint.FormatMeta(checkpoint.Meta{Version: "0", ClusterID: "one", NodeID: "3"}))
	path := filepath.Join(top(1, layout.MetadataLog), layout.Name(0, layout.Log))
	unknown := batch.New(5, batch.None, batch.Record{Offset: 5, Timestamp: fixture.Epoch, Value: []byte{1, 120, 0}})
	unknown.LeaderEpoch = 1
	w.write(path, append(w.read(path), fixture.Encode(t, unknown)...))
	w.run(1, "verify --strict "+all, "node 3 lack 1 partition", "1 record of a newer version")
}

// Kafka's own classes wrote these, with cleaners at different points and one true fork.
func TestKafkasReplicas(t *testing.T) {
	dir := fixture.Copy(t, "workloads")
	for kind, want := range map[string]string{"stopped": "", "killed": "replicas-forked s1811-compact-v1-unclean-0"} {
		outcome, err := recover.Recover(t.Context(), fixture.Glob(t, dir, kind+".[12]"), recover.Repair{})
		fixture.Must(t, err)
		var got []string
		for _, f := range outcome.Findings {
			if f.Severity != recover.Note || f.Code == recover.CodeReplicaShort {
				got = append(got, f.Code+" "+filepath.Base(f.Path))
			}
		}
		if strings.Join(got, ", ") != want || !outcome.Changed {
			t.Errorf("%s: got %q, want %q", kind, got, want)
		}
	}
}
