package recover_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/schema"
	"logtool/pkg/partition"
	"logtool/pkg/recover"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/index"
)

const raised = 1_000_000_000_000_000

func TestAdoptKeepsAllButEpochsAndProducerIDs(t *testing.T) {
	for source, lines := range map[string]string{
		"clean/orders-0":      "recovery=887 replication=887",
		"clean/txn-0":         "recovery=404 replication=404",
		"clean/trimmed-0":     "log=151 recovery=265 replication=265",
		"clean/compacted-0":   "cleaner=306 recovery=448 replication=448",
		"killed/zstd-0":       "",
		"legacy/mixed-gzip-0": "",
	} {
		t.Run(source, func(t *testing.T) {
			a := newAdopters(t, source)
			before := a.trees()
			if o, err := a.try(recover.Adoption{Writing: recover.Writing{DryRun: true}}); err != nil || o.OK || len(o.Actions) == 0 {
				t.Fatalf("the dry run gave %+v, %v", o, err)
			}
			fixture.SameTree(t, a.trees(), before)
			a.adopt(recover.Adoption{})
			if !slices.EqualFunc(batchesIn(t, a.source), batchesIn(t, a.targets[0]), func(was, is fixture.Located) bool {
				want := was.Header
				if want.CRC = is.CRC; want.Magic == 2 {
					want.LeaderEpoch = 0
				}
				if want.ProducerID >= 0 {
					want.ProducerID += raised
				}
				return is.Header == want && bytes.Equal(is.Data[min(61, is.Size):], was.Data[min(61, is.Size):])
			}) {
				t.Error("the batches are not the source's")
			}
			if got := a.lines(); lines != "" && got != lines {
				t.Errorf("the checkpoints have %q, want %q", got, lines)
			}
			if a.adopt(recover.Adoption{}).Changed {
				t.Error("a second run changed something")
			}
			for _, target := range a.targets {
				_, err := recover.Undo(t.Context(), target, "")
				fixture.Must(t, err)
			}
			fixture.SameTree(t, a.trees(), before)
		})
	}
}

func TestAdoptEndsTransactions(t *testing.T) {
	for ending, last := range map[recover.Ending]string{"": "1:10-21 ", recover.Aborted: "1:10-21 ", recover.Committed: ""} {
		a := newAdopters(t, "clean/txn-0")
		// Producer 1's second transaction stays open, and so does that of one adopted before.
		a.sourceOf(fixture.Transactional(1, 5, 4), fixture.Marker(1, 9, batch.Abort), fixture.Transactional(1, 10, 5),
			fixture.Transactional(2, 15, 2), fixture.Marker(2, 17, batch.Commit), fixture.Transactional(raised+1, 18, 3))
		how := recover.Adoption{}
		if ending != "" {
			how.Transactions = map[int64]recover.Ending{1: ending}
		}
		warnings, got := strings.Join(a.adopt(how).Warnings, "\n"), ""
		for _, path := range fixture.Glob(t, a.targets[0], "*.txnindex") {
			aborts := index.Aborts{Data: fixture.Read(t, path)}
			for i := range aborts.Len() {
				got += fmt.Sprintf("%d:%d-%d ", aborts.At(i).ProducerID-raised, aborts.At(i).FirstOffset, aborts.At(i).LastOffset)
			}
		}
		if want := fmt.Sprintf("1:5-9 %s%d:18-22 ", last, raised+1); got != want {
			t.Errorf("told %q, the aborts are %q, want %q", ending, got, want)
		}
		if strings.Contains(warnings, "--transaction 1=commit") != (ending == "") {
			t.Errorf("told %q, the warnings are %s", ending, warnings)
		}
	}
}

// A metadata log that was rebuilt issues ids above all on disk, adopted ones too.
func TestAdoptStaysAboveTheClustersProducerIDs(t *testing.T) {
	a := newAdopters(t, "clean/orders-0")
	a.sourceOf(fixture.Transactional(7, 0, 4), fixture.Marker(7, 4, batch.Commit))
	a.logs(&schema.ProducerIdsRecord{NextProducerID: raised + 1000})
	a.adopt(recover.Adoption{})
	if id := batchesIn(t, a.targets[0])[0].ProducerID; id != 2*raised+7 {
		t.Errorf("producer 7 became %d", id)
	}
}

func TestAdoptReplacesAndFinishesHostByHost(t *testing.T) {
	a := newAdopters(t, "clean/trimmed-0")
	a.adopt(recover.Adoption{})
	a.source = filepath.Join(filepath.Dir(a.source), "orders-1")
	fixture.Must(t, os.RemoveAll(a.targets[2]))
	all, before := a.targets, a.trees()

	a.targets = all[:1]
	o := a.adopt(recover.Adoption{Replace: true, Partial: true})
	if last := pick(o.Lost, -1); !slices.Equal(o.NodesLeft, []int32{2, 3}) || *last.LastOffset != 264 {
		t.Errorf("it leaves nodes %v and loses %+v", o.NodesLeft, o.Lost)
	}
	if got, want := a.lines(), "recovery=126 replication=126"; got != want {
		t.Errorf("the checkpoints have %q, want %q", got, want)
	}
	a.targets = all
	if o = a.adopt(recover.Adoption{Replace: true}); len(o.Undo) != 2 {
		t.Errorf("the rest took the runs %q, want two", o.Undo)
	}
	for _, target := range all {
		_, err := recover.Undo(t.Context(), target, "")
		fixture.Must(t, err)
	}
	fixture.SameTree(t, a.trees(), before)
}

func TestAdoptCarriesAnAcceptedLoss(t *testing.T) {
	a := newAdopters(t, "clean/orders-0")
	fixture.Must(t, os.Remove(filepath.Join(a.source, "00000000000000000197.log")))
	_, err := recover.Recover(t.Context(), []string{a.source}, recover.Repair{Salvage: true})
	fixture.Must(t, err)
	a.adopt(recover.Adoption{})
	ledger := func(dir string) []byte { return fixture.Read(t, layout.StatePath(dir, checkpoint.LedgerFile)) }
	if !bytes.Equal(ledger(a.targets[0]), ledger(a.source)) {
		t.Errorf("the ledger is %q", ledger(a.targets[0]))
	}
}

func TestAdoptWarns(t *testing.T) {
	stray := func(a *adopters, node int, from string) string {
		dir := a.nodes[node].top("empty-0.5d1c0e5b9a2d4c6e8f10a3b5c7d9e1f2-stray")
		fixture.Must(a, fixture.CopyTo(dir, from))
		return dir
	}
	for want, arrange := range map[string]func(*adopters){
		"": func(*adopters) {},
		"retention.ms=1000, the brokers delete offsets 0 to 886":     func(a *adopters) { a.configure("retention.ms", "1000") },
		"retention.bytes=50000, the brokers delete offsets 0 to 389": func(a *adopters) { a.configure("retention.bytes", "50000") },
		"retention.ms=604800000 (the default": func(a *adopters) {
			a.logs(&schema.ConfigRecord{ResourceType: 2, ResourceName: "empty", Name: "retention.ms"})
			a.sourceOf(batch.New(0, batch.None, batch.Record{Timestamp: 1e12}))
		},
		"is compacted here": func(a *adopters) {
			a.configure("retention.ms", "1000")
			a.configure("cleanup.policy", "compact")
		},
		"-stray reaches 887": func(a *adopters) {
			a.source = stray(a, 0, "killed/orders-0")
			stray(a, 1, "clean/orders-0")
		},
		"epochs begin at offset 151": func(a *adopters) { a.source = stray(a, 0, "clean/trimmed-0") },
	} {
		a := newAdopters(t, "clean/orders-0")
		a.configure("retention.ms", "-1")
		arrange(a)
		if got := a.adopt(recover.Adoption{}).Warnings; len(got) != min(len(want), 1) || !strings.Contains(strings.Join(got, ""), want) {
			t.Errorf("got %q, want one warning with %q", got, want)
		}
	}
}

// Each of these changes nothing. A refusal waits for a decision, and the rest are errors.
var unadoptable = map[string]func(*adopters, *recover.Adoption){
	"refused: it holds offsets 0 to 9": func(a *adopters, _ *recover.Adoption) {
		fixture.Write(a, a.nodes[2].file(0, ".log"), fixture.Batch(a, 0, 10))
	},
	"refused: empty-0 is also on node 3": func(a *adopters, _ *recover.Adoption) { a.targets = a.targets[:2] },
	"refused: damaged-range":             func(a *adopters, _ *recover.Adoption) { a.inSource().harm(1, 3, 70, 1) },
	"refused: torn-tail":                 func(a *adopters, _ *recover.Adoption) { a.inSource().resize(a.inSource().file(-1, ".log"), -5) },
	"refused: missing-offsets":           func(a *adopters, _ *recover.Adoption) { a.inSource().remove(a.inSource().file(1, ".log")) },
	"refused: leftover": func(a *adopters, _ *recover.Adoption) {
		fixture.Write(a, a.inSource().file(0, ".log.swap"), fixture.Read(a, a.inSource().file(0, ".log")))
	},
	"refused: log-start-offset-checkpoint: is unreadable": func(a *adopters, _ *recover.Adoption) {
		a.nodes[1].write(a.nodes[1].top(checkpoint.LogStart), "\x00\x00")
	},
	"refused: --allow exposed-damage": func(a *adopters, _ *recover.Adoption) {
		(&world{T: a.T, dir: a.nodes[2].top("orders-0")}).harm(-1, -2, 70, 1)
	},
	"has cluster id " + otherID: func(a *adopters, _ *recover.Adoption) {
		a.nodes[1].identify(func(m *checkpoint.Meta) { m.ClusterID = otherID })
	},
	"has directory id": func(a *adopters, _ *recover.Adoption) {
		a.nodes[1].identify(func(m *checkpoint.Meta) { m.DirectoryID = a.nodes[0].meta().DirectoryID })
	},
	"a second target on node 1": func(a *adopters, _ *recover.Adoption) {
		a.nodes[1].identify(func(m *checkpoint.Meta) { m.NodeID = "1" })
	},
	"is on node 4": func(a *adopters, _ *recover.Adoption) {
		a.nodes[1].identify(func(m *checkpoint.Meta) { m.NodeID = "4" })
	},
	"node 1 has other log directories": func(a *adopters, _ *recover.Adoption) {
		a.logs(&schema.RegisterBrokerRecord{Version: 3, BrokerID: 1, LogDirs: []schema.UUID{{1}, {2}}})
		fixture.Must(a, os.RemoveAll(a.targets[0]))
	},
	"metadata.version is level 99": func(a *adopters, _ *recover.Adoption) {
		a.logs(&schema.FeatureLevelRecord{Name: "metadata.version", FeatureLevel: 99})
	},
	"name the newer log with --metadata": func(a *adopters, _ *recover.Adoption) {
		a.nodes[2].logs(&schema.TopicRecord{Name: "empty", TopicID: schema.UUID{9}})
	},
	"has topic id " + otherID: func(a *adopters, _ *recover.Adoption) {
		fixture.Write(a, a.nodes[1].in(checkpoint.TopicIDFile), checkpoint.FormatTopicID(otherID))
	},
	"holds no whole metadata log": func(a *adopters, _ *recover.Adoption) {
		a.targets = a.targets[:1]
		fixture.Must(a, os.RemoveAll(a.nodes[0].top(layout.MetadataLog)))
	},
	"has no partition 0 of a topic new": func(a *adopters, _ *recover.Adoption) { a.targets = []string{a.nodes[0].top("new-0")} },
	"is not a replica of":               func(a *adopters, _ *recover.Adoption) { a.targets[1] = a.nodes[1].top("orders-0") },
	"is a log directory":                func(a *adopters, _ *recover.Adoption) { a.targets[1] = a.nodes[1].logDir },
	"one of Kafka's own topics":         func(a *adopters, _ *recover.Adoption) { a.targets = []string{a.nodes[0].top("__consumer_offsets-0")} },
	"the topic is tiered":               func(a *adopters, _ *recover.Adoption) { a.configure("remote.storage.enable", "true") },
	"is the source":                     func(a *adopters, _ *recover.Adoption) { a.source = a.targets[1] },
	"is not one partition":              func(a *adopters, _ *recover.Adoption) { a.source = filepath.Dir(a.source) },
	"holds no record":                   func(a *adopters, _ *recover.Adoption) { a.source = a.inSource().top("empty-0") },
	"control record of the metadata log": func(a *adopters, _ *recover.Adoption) {
		a.source = a.inSource().top(layout.MetadataLog)
	},
	"too high to be raised": func(a *adopters, _ *recover.Adoption) { a.sourceOf(fixture.Transactional(1<<63-2, 0, 1)) },
	"producer 5 has no transaction open": func(_ *adopters, how *recover.Adoption) {
		how.Transactions = map[int64]recover.Ending{5: recover.Committed}
	},
	`"open" is not commit or abort`: func(_ *adopters, how *recover.Adoption) {
		how.Transactions = map[int64]recover.Ending{5: recover.StillOpen}
	},
}

func (a *adopters) inSource() *world {
	return &world{T: a.T, logDir: filepath.Dir(a.source), dir: a.source}
}

func TestAdoptChangesNothingUnlessAllIsWell(t *testing.T) {
	for name, arrange := range unadoptable {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, how := newAdopters(t, "clean/orders-0"), recover.Adoption{}
			arrange(a, &how)
			before := a.trees()
			o, err := a.try(how)
			want, refusal := strings.CutPrefix(name, "refused: ")
			if said := fmt.Sprintf("%+v %v", o, err); !strings.Contains(said, want) || refusal != (err == nil) || refusal && (o.OK || len(o.Refusals) == 0 || len(o.Actions) > 0) {
				t.Error(said)
			}
			fixture.SameTree(t, a.trees(), before)
		})
	}
}

func TestAdoptWaitsForRunningNodes(t *testing.T) {
	a := newAdopters(t, "clean/orders-0")
	before := a.trees()
	for _, dir := range []string{a.nodes[2].logDir, filepath.Dir(a.source)} {
		var lock layout.Lock
		fixture.Must(t, lock.LogDir(dir))
		if _, err := a.try(recover.Adoption{}); !errors.Is(err, partition.ErrLocked) || !strings.Contains(err.Error(), dir) {
			t.Errorf("with %s held: %v", dir, err)
		}
		if o, err := a.try(recover.Adoption{Writing: recover.Writing{DryRun: true}}); err != nil || len(o.Actions) == 0 {
			t.Errorf("a dry run with %s held: %+v, %v", dir, o, err)
		}
		fixture.Must(t, lock.Release())
	}
	fixture.SameTree(t, a.trees(), before)
}

func TestAdoptNoticesASourceThatChanges(t *testing.T) {
	a := newAdopters(t, "clean/orders-0")
	before, harmed := fixture.Tree(t, a.nodes[0].logDir), false
	_, err := a.try(recover.Adoption{Options: recover.Options{Progress: func(done, total int64) {
		if done == total && !harmed {
			a.inSource().harm(0, 3, 70, 1)
			harmed = true
		}
	}}})
	if err == nil || !strings.Contains(err.Error(), "no longer reads as it did") {
		t.Errorf("got %v", err)
	}
	fixture.SameTree(t, fixture.Tree(t, a.nodes[0].logDir), before)
}
